# A relation table for films and the people who make them, to copy and edit. The wording is model-written.
relations:
  directed:
    description: A person led the making of a film and set its style.
    symmetric: false
    transitive: false
    direction: From the person to the film.
    source: person
    target: film
    source_role: a film director
    target_role: a feature film
    example: "{source} directed {target}."
    contrast: Unlike produced, the role is artistic.
    implies: ["{source} told the cast of {target} what to do."]
  acted_in:
    description: A person played a role on screen.
    symmetric: false
    transitive: false
    direction: From the performer to the film.
    source: person
    target: film
    source_role: an actor or actress
    target_role: a feature film
    example: "{source} stars in {target}."
    contrast: Unlike directed, the audience sees them.
    implies: ["Viewers of {target} see {source}."]
  wrote:
    description: A person is an author of a film's screenplay.
    symmetric: false
    transitive: false
    direction: From the writer to the film.
    source: person
    target: film
    source_role: a screenwriter
    target_role: a feature film
    example: "{source} wrote the script of {target}."
    contrast: Unlike based_on, it is the script itself.
    implies: ["The lines in {target} come from {source}."]
  scored:
    description: A musician composed a film's soundtrack.
    symmetric: false
    transitive: false
    direction: From the composer to the film.
    source: person
    target: film
    source_role: a composer
    target_role: a feature film
    example: "{source} composed the music for {target}."
    contrast: Unlike wrote, the work is music.
    implies: ["Viewers of {target} hear music by {source}."]
  produced:
    description: A studio paid for a film and organised its making.
    symmetric: false
    transitive: false
    direction: From the studio to the film.
    source: company
    target: film
    source_role: a film studio or production company
    target_role: a feature film
    example: "{source} produced {target}."
    contrast: Unlike directed, the role is financial.
    implies: ["{source} earns money from {target}."]
  has_genre:
    description: A film is of a kind of storytelling.
    symmetric: false
    transitive: false
    direction: From the film to its kind.
    source: film
    target: genre
    source_role: a feature film
    target_role: a genre, such as comedy or horror
    example: "{source} is a {target} film."
    contrast: Unlike set_in, it is about mood and form.
    implies: ["Fans of {target} may enjoy {source}."]
  set_in:
    description: A film's story happens in a place.
    symmetric: false
    transitive: false
    direction: From the film to the place.
    source: film
    target: place
    source_role: a feature film
    target_role: a city, country or region
    example: "{source} is set in {target}."
    contrast: It need not have been shot there.
    implies: ["The characters of {source} spend time in {target}."]
  sequel_of:
    description: The source continues the story that the target began.
    symmetric: false
    transitive: true
    direction: From the later film to the earlier.
    source: film
    target: film
    source_role: a later instalment, often numbered
    target_role: an original film
    example: "{source} is the sequel to {target}."
    contrast: Unlike remake_of, the story moves on.
    implies: ["{target} is best watched before {source}."]
  remake_of:
    description: The source tells the target's story again, with a new cast.
    symmetric: false
    transitive: false
    direction: From the new version to the old.
    source: film
    target: film
    source_role: a modern version
    target_role: a classic or foreign film
    example: "{source} is a remake of {target}."
    contrast: Unlike sequel_of, the plot is the same.
    implies: ["{target} gives away the ending of {source}."]
  based_on:
    description: A film is adapted from a book or play.
    symmetric: false
    transitive: false
    direction: From the film to its origin.
    source: film
    target: book
    source_role: an adaptation
    target_role: a novel, play or comic
    example: "{source} is based on {target}."
    contrast: Unlike remake_of, the origin is no film.
    implies: ["Readers of {target} know the plot of {source}."]
  won:
    description: A film or person received a prize.
    symmetric: false
    transitive: false
    direction: From the winner to the prize.
    source: [film, person]
    target: award
    source_role: an acclaimed film or artist
    target_role: a prize, such as an Academy Award
    example: "{source} won the {target}."
    contrast: A nomination alone does not count.
    implies: ["The jury of {target} admired {source}."]
