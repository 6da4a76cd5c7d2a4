# A full table for the relations of Wiki27K. It is model-written, from their names, once and before any measurement.
relations:
  airline_hub:
    description: An airline uses an airport as a main base for its flights.
    source_role: an airline
    target_role: an international airport
    example: "{source} has its hub at {target}."
  applies_to_jurisdiction:
    description: An office, law or public body has authority over a territory.
    source_role: a government body, political office, law or election
    target_role: a country or state
    example: "{source} has authority in {target}."
  author:
    description: A written work was created by a writer.
    source_role: a book, novel or play
    target_role: a writer or poet
    example: "{source} was written by {target}."
  award_received:
    description: A person, work or organisation was given a prize or honour.
    source_role: a person, film, city or organisation that was honoured
    target_role: a prize, award, medal or order
    example: "{source} won the {target}."
  capital:
    description: A territory is governed from a city.
    source_role: a country, province or district
    target_role: a capital city or town
    example: "The capital of {source} is {target}."
  capital_of:
    description: A city is the seat of government of a territory.
    source_role: a capital city or town
    target_role: a country, province or district
    example: "{source} is the capital of {target}."
  cast_member:
    description: A film or series features a performer.
    source_role: a film or television series
    target_role: an actor or actress
    example: "{source} stars {target}."
  cause_of_death:
    description: A person died of an illness or injury.
    source_role: a person who has died
    target_role: a disease or injury
    example: "{source} died of {target}."
  child:
    description: A parent has a son or daughter.
    source_role: a person who is a parent
    target_role: a person who is a son or daughter
    example: "{source} is the parent of {target}."
  continent:
    description: A place lies on one of the world's large landmasses.
    source_role: a country, region or natural feature
    target_role: a continent
    example: "{source} lies on the continent of {target}."
  country:
    description: A place or organisation is within a sovereign state.
    source_role: a town, region, building or organisation
    target_role: a sovereign country
    example: "{source} is in the country of {target}."
  country_of_citizenship:
    description: A person is a national of a state.
    source_role: a person
    target_role: a sovereign country
    example: "{source} is a citizen of {target}."
  country_of_origin:
    description: A work or product comes from a country.
    source_role: a film, television series, band, food or product
    target_role: a country
    example: "{source} comes from {target}."
  developer:
    description: A piece of software or technology was made by a company or person.
    source_role: a video game, software or device
    target_role: a software or video game company
    example: "{source} was developed by {target}."
  diplomatic_relation:
    description: Two states keep official ties with each other.
    symmetric: true
    source_role: a sovereign country
    target_role: a sovereign country
    example: "{source} has an embassy in {target}."
  director:
    description: A film was made under the direction of a person.
    source_role: a film
    target_role: a film director
    example: "{source} was directed by {target}."
  educated_at:
    description: A person studied at a school.
    source_role: a person, such as a scholar or politician
    target_role: a university, college or school
    example: "{source} studied at {target}."
  employer:
    description: A person works for an organisation.
    source_role: a person, such as a professor
    target_role: a university or company
    example: "{source} is employed by {target}."
  ethnic_group:
    description: A person or place is associated with a people.
    source_role: a person or a populated place
    target_role: an ethnic group or people
    example: "{source} belongs to the {target} people."
  field_of_work:
    description: A person or organisation specialises in a subject.
    source_role: a scientist, scholar or institute
    target_role: an academic discipline or subject
    example: "{source} specialises in {target}."
  founded_by:
    description: An organisation or place was established by someone.
    source_role: a company, organisation or city
    target_role: a founder, such as a businessperson or ruler
    example: "{source} was founded by {target}."
  genre:
    description: A work or artist belongs to an artistic style.
    source_role: a film, band, game or book
    target_role: a genre of music, film or fiction
    example: "{source} is in the {target} genre."
  has_part:
    description: A whole includes a component.
    source_role: a group, region or composite thing
    target_role: a component or member
    example: "{source} includes {target}."
  headquarters_location:
    description: An organisation has its main office in a place.
    source_role: a company, club or organisation
    target_role: a city or town
    example: "{source} is headquartered in {target}."
  industry:
    description: A company does business in a sector of the economy.
    source_role: a company
    target_role: an industry or economic sector
    example: "{source} operates in the {target} industry."
  influenced_by:
    description: A thinker, artist or idea drew on an earlier one.
    source_role: a philosopher, writer or programming language
    target_role: an earlier philosopher, writer or programming language
    example: "{source} was influenced by {target}."
  language_of_work_or_name:
    description: A text, song or title is expressed in a certain tongue.
    source_role: a book, song, newspaper or website
    target_role: a language
    example: "{source} is written in {target}."
  languages_spoken_written_or_signed:
    description: A person can use a language.
    source_role: a person
    target_role: a language
    example: "{source} speaks {target}."
  located_in_the_administrative_territorial_entity:
    description: A place lies within a unit of local government.
    source_role: a town, village, district or building
    target_role: a province, county, state or district
    example: "{source} lies within {target}."
  location:
    description: An event or object is found at a place.
    source_role: an event, competition or building
    target_role: a city or venue
    example: "{source} took place in {target}."
  location_of_formation:
    description: A group was started in a place.
    source_role: a band or company
    target_role: a city
    example: "{source} was formed in {target}."
  medical_condition:
    description: A person suffers from an illness.
    source_role: a person
    target_role: a disease or disorder
    example: "{source} suffers from {target}."
  member_of:
    description: A country, city or person belongs to an association.
    source_role: a country, city, university or person
    target_role: an international organisation, league or society
    example: "{source} is a member of {target}."
  member_of_political_party:
    description: A politician belongs to a party.
    source_role: a politician
    target_role: a political party
    example: "{source} belongs to the {target} party."
  member_of_sports_team:
    description: An athlete plays for a team.
    source_role: an athlete
    target_role: a sports club or team
    example: "{source} plays for {target}."
  movement:
    description: An artist or thinker is part of a school of thought.
    source_role: an artist, writer or philosopher
    target_role: an artistic or philosophical movement
    example: "{source} is part of the {target} movement."
  named_after:
    description: Something takes its name from a person, place or thing.
    source_role: a place, institution, prize or object with a borrowed name
    target_role: a famous person, river, saint or place that gave its name
    example: "{source} is named after {target}."
  narrative_location:
    description: The story of a work is set in a place.
    source_role: a film, novel or television series
    target_role: a city or country where a story is set
    example: "{source} is set in {target}."
  occupation:
    description: A person earns a living by a trade.
    source_role: a person
    target_role: a profession or job
    example: "{source} works as a {target}."
  official_language:
    description: A territory has adopted a language by law.
    source_role: a country or region
    target_role: a language
    example: "The official language of {source} is {target}."
  original_broadcaster:
    description: A programme was first shown by a network.
    source_role: a television series or show
    target_role: a television network or channel
    example: "{source} first aired on {target}."
  original_language_of_film_or_tv_show:
    description: A film or series was made in a language.
    source_role: a film or television series
    target_role: a language
    example: "{source} was filmed in {target}."
  owned_by:
    description: A business or property belongs to an owner.
    source_role: a company, stadium, channel or brand
    target_role: a corporation, city or investor
    example: "{source} is owned by {target}."
  parent_organization:
    description: An organisation is a subsidiary of a larger one.
    source_role: a subsidiary company or agency
    target_role: a parent company or conglomerate
    example: "{source} is a subsidiary of {target}."
  place_of_birth:
    description: A person was born in a place.
    source_role: a person
    target_role: a city or town
    example: "{source} was born in {target}."
  place_of_burial:
    description: A person's grave is in a place.
    source_role: a person who has died
    target_role: a cemetery or church
    example: "{source} is buried in {target}."
  place_of_death:
    description: A person died in a place.
    source_role: a person who has died
    target_role: a city or town
    example: "{source} died in {target}."
  position_held:
    description: A person has held an office.
    source_role: a politician or official
    target_role: a public office or title
    example: "{source} served as {target}."
  practiced_by:
    description: An activity is carried on by a kind of person.
    source_role: a discipline or activity
    target_role: a profession
    example: "{source} is practised by a {target}."
  product_or_material_produced:
    description: A business makes a kind of goods.
    source_role: a manufacturer
    target_role: a product or material
    example: "{source} makes {target}."
  record_label:
    description: A musician's recordings are released by a company.
    source_role: a band, singer or album
    target_role: a record label
    example: "{source} is signed to {target}."
  religion:
    description: A person, institution or state follows a faith.
    source_role: a person, church, school or historical state
    target_role: a religion or denomination
    example: "{source} follows the {target} faith."
  residence:
    description: A person lives in a place.
    source_role: a person
    target_role: a city or town
    example: "{source} lives in {target}."
  shares_border_with:
    description: Two territories touch each other.
    symmetric: true
    source_role: a municipality, region or country
    target_role: a neighbouring municipality, region or country
    example: "{source} borders {target}."
  sibling:
    description: Two people have the same parents.
    symmetric: true
    source_role: a person
    target_role: a brother or sister
    example: "{source} is a sibling of {target}."
  sport:
    description: A team, athlete or competition is devoted to a game.
    source_role: a sports club, team, league or tournament
    target_role: a sport, such as football or basketball
    example: "{source} plays {target}."
  spouse:
    description: Two people are married.
    symmetric: true
    source_role: a person
    target_role: a husband or wife
    example: "{source} is married to {target}."
  symptoms:
    description: An illness shows itself by a sign.
    source_role: a disease
    target_role: a symptom
    example: "{source} causes {target}."
  time_period:
    description: Something belongs to an era.
    source_role: a historical state, event or species
    target_role: an era or season
    example: "{source} dates from {target}."
  twinned_administrative_body:
    description: Two towns have a partnership.
    symmetric: true
    source_role: a city or town
    target_role: a sister city in another country
    example: "{source} is twinned with {target}."
  uses:
    description: Something relies on a tool or method.
    source_role: an activity, system or organisation
    target_role: a tool or technique
    example: "{source} makes use of {target}."
  work_location:
    description: A person did their work in a place.
    source_role: an artist or politician
    target_role: a city
    example: "{source} worked in {target}."
