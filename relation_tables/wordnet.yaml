# The relations of Princeton WordNet 3.0. The wording is model-written.
# Each `inverse` names the opposite pointer, whose edges the graph leaves out as repeats.
relations:
  kind_of:
    description: The source is a more specific kind of the general category that the target names.
    symmetric: false
    transitive: true
    direction: From the narrow concept up to the broad one.
    source: [noun, verb]
    target: [noun, verb]
    source_role: a specific type, variety or manner
    target_role: a general category or class
    example: "{source} is a kind of {target}."
    inverse: has_kind
    contrast: Unlike instance_of, the source is itself a class of things.
    implies: ["Every {source} counts as {target}.", "{target} is the broader term for {source}."]
    fanout: 5
  instance_of:
    description: The source is one particular named person, place or thing, and the target is the class it belongs to.
    symmetric: false
    transitive: false
    direction: From the proper name to the common noun.
    source: noun
    target: noun
    source_role: the proper name of a famous person, city, river, god or event
    target_role: a profession or type of place, such as writer, city or river
    example: "{source} is a well-known {target}."
    inverse: has_instance
    contrast: Unlike kind_of, the source is a single individual.
    implies: ["One particular {target} is called {source}."]
    fanout: 5
  member_of:
    description: The source is a member of the group, genus, family or organisation that the target names.
    symmetric: false
    transitive: false
    direction: From the member to the group.
    source: noun
    target: noun
    source_role: a species, genus, person or country that belongs to a group
    target_role: a genus, family, order, organisation or other group
    example: "{source} is a member of {target}."
    inverse: has_member
    contrast: Unlike part_of, the source is whole by itself, one of many alike.
    implies: ["{target} counts {source} among its ranks."]
    fanout: 5
  part_of:
    description: The source is a piece, section or area within the larger whole that the target names.
    symmetric: false
    transitive: true
    direction: From the piece to the whole.
    source: noun
    target: noun
    source_role: a component, body part, town or province
    target_role: a whole object, body, country or continent
    example: "{source} is a part of {target}."
    inverse: has_part
    contrast: Unlike ingredient_of, the source can be pointed to inside the whole.
    implies: ["{target} would be incomplete without {source}."]
    fanout: 5
  ingredient_of:
    description: The source is a material or substance that the target is made from or contains.
    symmetric: false
    transitive: true
    direction: From the material to the product.
    source: noun
    target: noun
    source_role: a material, wood, chemical element or food ingredient
    target_role: a product, drink, mineral or tree that contains a substance
    example: "{target} is made with {source}."
    inverse: made_of
    contrast: Unlike part_of, the source is stuff spread through the whole.
    implies: ["Some {source} can be found in any {target}."]
    fanout: 5
  topic:
    description: The source is a technical term in the field of study or activity that the target names.
    symmetric: false
    transitive: false
    direction: From the term to its field.
    source: [noun, verb, adjective, adverb]
    target: [noun, verb]
    source_role: a technical term or piece of jargon
    target_role: a discipline or activity, such as law, medicine, music, sport or the military
    example: "{source} is a term used in {target}."
    inverse: has_term
    contrast: Unlike usage, it says who needs the word, not how it sounds.
    implies: ["A specialist in {target} would talk about {source}."]
    fanout: 3
  region:
    description: The source is a word, custom or event associated with the country or area that the target names.
    symmetric: false
    transitive: false
    direction: From the word to the place.
    source: [noun, verb, adjective, adverb]
    target: noun
    source_role: a local word, custom, dish or battle
    target_role: a country or region of the world, such as Britain, France or Japan
    example: "{source} is associated with the land of {target}."
    inverse: has_regional_term
    contrast: Unlike part_of, the source need not be a place.
    implies: ["A traveller to {target} might hear of {source}."]
    fanout: 3
  usage:
    description: The source is a word whose style or form of use, such as slang or a trade name, the target names.
    symmetric: false
    transitive: false
    direction: From the word to its register.
    source: [noun, verb, adjective, adverb]
    target: noun
    source_role: an informal, offensive, old-fashioned or branded word
    target_role: a register of language, such as slang, colloquialism, plural form or trade name
    example: "The word {source} is used as {target}."
    inverse: has_usage_example
    contrast: Unlike topic, it says how the word sounds, not what it is about.
    implies: ["A dictionary would mark {source} with the note {target}."]
    fanout: 2
  derivation:
    description: The two words are formed from the same root, usually as different parts of speech.
    symmetric: true
    transitive: false
    direction: It holds both ways.
    source: [noun, verb, adjective, adverb]
    target: [noun, verb, adjective, adverb]
    source_role: a verb, adjective or noun that serves as a stem
    target_role: a word made from a stem with a suffix
    example: "{source} and {target} share a root."
    inverse: derivation
    contrast: Unlike similar_to, the spelling is shared.
    implies: ["Changing the ending of {source} gives {target}."]
    fanout: 5
  pertains_to:
    description: The source is an adjective meaning "of or about" the target, or an adverb made from the target.
    symmetric: false
    transitive: false
    direction: From the modifier to the word behind it.
    source: [adjective, adverb]
    target: [noun, adjective]
    source_role: a relational adjective, or an adverb ending in -ly
    target_role: the noun or adjective that a modifier refers to
    example: "{source} means relating to {target}."
    inverse: has_pertainym
    contrast: Unlike attribute, the source is no value on a scale.
    implies: ["To define {source}, one must mention {target}."]
    fanout: 5
  opposite_of:
    description: The two words are antonyms, with contrary meanings.
    symmetric: true
    transitive: false
    direction: It holds both ways.
    source: [noun, verb, adjective, adverb]
    target: [noun, verb, adjective, adverb]
    source_role: a quality or action that can be negated
    target_role: a negation or reversal, often starting with un-, in- or dis-
    example: "{source} is the opposite of {target}."
    inverse: opposite_of
    contrast: Unlike similar_to, the meanings exclude each other.
    implies: ["Nothing is both {source} and {target} at once."]
    fanout: 5
  similar_to:
    description: The two adjectives are near synonyms, one a shade of the other's meaning.
    symmetric: true
    transitive: false
    direction: It holds both ways.
    source: adjective
    target: adjective
    source_role: a vivid or specialised describing word
    target_role: a plain, common describing word
    example: "{source} means nearly the same as {target}."
    inverse: similar_to
    contrast: Unlike see_also, one word can usually replace the other.
    implies: ["Whatever is {source} could fairly be called {target}."]
    fanout: 5
  see_also:
    description: The two entries are loosely connected, so that a reader of one is referred to the other.
    symmetric: true
    transitive: false
    direction: It holds both ways.
    source: [verb, adjective]
    target: [verb, adjective]
    source_role: a basic adjective or a simple verb
    target_role: an associated basic adjective or a phrasal verb
    example: "For {source}, see also {target}."
    inverse: see_also
    contrast: Unlike similar_to, the words can't replace each other.
    implies: ["Someone who looks up {source} may also want {target}."]
    fanout: 3
  verb_group:
    description: The two verbs are closely related senses, often of the very same word.
    symmetric: true
    transitive: true
    direction: It holds both ways.
    source: verb
    target: verb
    source_role: one sense of a verb
    target_role: another sense of that verb
    example: "To {source} and to {target} are nearly one action."
    inverse: verb_group
    contrast: Unlike kind_of, neither is more general.
    implies: ["A short dictionary would merge {source} with {target}."]
    fanout: 5
  attribute:
    description: One word is a noun for a property, and the other an adjective that gives a value of that property.
    symmetric: true
    transitive: false
    direction: It holds both ways.
    source: [noun, adjective]
    target: [noun, adjective]
    source_role: an adjective that marks one end of a scale
    target_role: a measurable property or quality, such as size or weight
    example: "{source} and {target} are a value and its scale."
    inverse: attribute
    contrast: Unlike derivation, the words need not share a root.
    implies: ["Of {source} and {target}, one answers a question about the other."]
    fanout: 5
  entails:
    description: Doing the source action necessarily involves doing the target action too.
    symmetric: false
    transitive: true
    direction: From the activity to the step that it requires.
    source: verb
    target: verb
    source_role: a complex activity
    target_role: a necessary step or precondition
    example: "To {source}, you have to {target}."
    inverse: entailed_by
    contrast: Unlike causes, the same agent does both.
    implies: ["Whoever can't {target} can't {source} either."]
    fanout: 5
  causes:
    description: Doing the source action makes someone or something else undergo the target action.
    symmetric: false
    transitive: true
    direction: From the cause to the effect.
    source: verb
    target: verb
    source_role: an action done to something, making it change
    target_role: a resulting change, movement or feeling
    example: "To {source} something makes it {target}."
    inverse: caused_by
    contrast: Unlike entails, the effect happens to another party.
    implies: ["Things {target} after you {source} them."]
    fanout: 5
labels:
  noun:
    noun.Tops: entity
    noun.act: act
    noun.animal: animal
    noun.artifact: artifact
    noun.attribute: quality
    noun.body: body part
    noun.cognition: knowledge
    noun.communication: communication
    noun.event: event
    noun.feeling: feeling
    noun.food: food
    noun.group: group
    noun.location: location
    noun.motive: motive
    noun.object: natural object
    noun.person: person
    noun.phenomenon: phenomenon
    noun.plant: plant
    noun.possession: possession
    noun.process: process
    noun.quantity: quantity
    noun.relation: relation
    noun.shape: shape
    noun.state: state
    noun.substance: substance
    noun.time: time
  verb:
    verb.body: body care
    verb.change: change
    verb.cognition: thinking
    verb.communication: speaking
    verb.competition: competition
    verb.consumption: eating
    verb.contact: touching
    verb.creation: creation
    verb.emotion: emotion
    verb.motion: motion
    verb.perception: perception
    verb.possession: owning
    verb.social: social life
    verb.stative: being
    verb.weather: weather
  adjective:
    adj.all: descriptive
    adj.pert: relational
    adj.ppl: participle
  adverb:
    adv.all: adverb
