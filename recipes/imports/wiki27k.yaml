# higpt import recipes/imports/wiki27k.yaml --out wiki27k [--data FOLDER_OF_TXT_FILES]
# Wiki27K (Lv et al. 2022, from Wikidata): head-relation-tail files, with side files of names and definitions.
base: https://raw.githubusercontent.com/THU-KEG/PKGC/717d09bc1dd00ca0f38419bc82887fa67bc85ea6/dataset/Wiki27K
tables:
  names: {path: entity2label.txt, columns: [id, name], separator: tab, quotes: false}
  definitions: {path: entity2definition.txt, columns: [id, definition], separator: tab, quotes: false}
  train: {path: train.txt, columns: [head, property, tail]}
  valid: {path: valid.txt, columns: [head, property, tail]}
  test: {path: test.txt, columns: [head, property, tail]}
nodes:
  - table: names
    type: entity
    id: id
    join: {table: definitions, on: id, take: definition}
    text: "{name}: {definition}"
edges:
  - &triples
    table: train
    split: train
    relation: "{property}"
    source: {type: entity, id: head}
    target: {type: entity, id: tail}
  - {<<: *triples, table: valid, split: valid}
  - {<<: *triples, table: test, split: test}
relations: ../../relation_tables/wiki27k.yaml
rename:
  P17: country
  P19: place_of_birth
  P20: place_of_death
  P26: spouse
  P27: country_of_citizenship
  P30: continent
  P36: capital
  P37: official_language
  P39: position_held
  P40: child
  P47: shares_border_with
  P50: author
  P54: member_of_sports_team
  P57: director
  P69: educated_at
  P101: field_of_work
  P102: member_of_political_party
  P106: occupation
  P108: employer
  P112: founded_by
  P113: airline_hub
  P119: place_of_burial
  P127: owned_by
  P131: located_in_the_administrative_territorial_entity
  P135: movement
  P136: genre
  P138: named_after
  P140: religion
  P159: headquarters_location
  P161: cast_member
  P166: award_received
  P172: ethnic_group
  P178: developer
  P190: twinned_administrative_body
  P264: record_label
  P276: location
  P364: original_language_of_film_or_tv_show
  P407: language_of_work_or_name
  P449: original_broadcaster
  P452: industry
  P463: member_of
  P495: country_of_origin
  P509: cause_of_death
  P527: has_part
  P530: diplomatic_relation
  P551: residence
  P641: sport
  P737: influenced_by
  P740: location_of_formation
  P749: parent_organization
  P780: symptoms
  P840: narrative_location
  P937: work_location
  P1001: applies_to_jurisdiction
  P1050: medical_condition
  P1056: product_or_material_produced
  P1376: capital_of
  P1412: languages_spoken_written_or_signed
  P2283: uses
  P2348: time_period
  P3095: practiced_by
  P3373: sibling
