# What the invented graphs are made of. A model wrote this file. No relation here is one that a benchmark tests.

# A kind of node is the Wikidata entities whose description has one of these words as its head.
kinds:
  city: city capital
  town: town municipality commune comune village settlement
  region: province region department district county prefecture canton oblast
  country: country republic kingdom empire
  sports club: club team
  university: university college academy school institute
  diocese: diocese archdiocese
  political party: party
  television series: series sitcom anime
  railway line: line railway
  video game: game
  airline: airline carrier
  film: film directed
  year: year decade
  company: company corporation operator subsidiary
  museum: museum gallery library
  currency: currency
  language: language
  sports competition: league tournament championship competition cup race
  journal: journal newspaper magazine
  building: skyscraper building castle church hotel
  station: station
  bank: bank banking
  mountain: mountain volcano stratovolcano
  stadium: stadium arena
  airport: airport
  band: band
  book: manga novel
  island: island
  prize: award medal decoration
  constellation: constellation
  parliament: legislature parliament
  government agency: agency ministry court
  park: park
  body of water: river sea lake bay
  battle: battle war conflict
  broadcaster: channel network broadcaster
  stage work: opera play musical
  chemical compound: compound
  earthquake: earthquake
  election: election
  holiday: holiday festival day
  warship: battleship submarine

# name: [source kinds, target kinds, description, example]. The first kind of a list is the commonest.
relations:
  sponsor: [[sports club, sports competition, museum], [company, bank, airline], organization that gives money to support this in return for publicity, "{source} is sponsored by {target}."]
  rival: [[sports club, university], null, The two have a long and heated contest with each other., "{source} is the great rival of {target}."]
  trains_at: [[sports club], [stadium, park], ground where the squad holds its practice sessions, "{source} trains at {target}."]
  pre_season_camp: [[sports club], [town, island, city], place visited to prepare for the coming season, "{source} holds its summer camp in {target}."]
  exchange_programme: [[university], null, Students of either can spend a term at the other., "{source} exchanges students with {target}."]
  subscribes_to: [[university, museum, government agency], [journal], periodical that this institution receives regularly, "{source} subscribes to {target}."]
  field_station: [[university, government agency], [island, mountain, body of water, park], remote site where its researchers collect samples, "{source} has a research station at {target}."]
  teaches: [[university], [language], tongue in which courses are offered, "{source} offers courses in {target}."]
  pilgrimage_site: [[diocese], [town, building, mountain], where the faithful travel each year to pray, "Pilgrims from {source} travel to {target}."]
  missionary_partner: [[diocese], null, The two bishops send each other priests., "{source} shares clergy with {target}."]
  coalition_partner: [[political party], null, has governed together with, "{source} formed a coalition with {target}."]
  contested: [[political party], [election], vote in which it put up candidates, "{source} ran in {target}."]
  has_seats_in: [[political party], [parliament], assembly to which its deputies were elected, "{source} holds seats in {target}."]
  stronghold: [[political party], [region, city], area where it wins its largest share of the vote, "{source} is strongest in {target}."]
  endorsed: [[journal, broadcaster], [political party], The editors told their audience to vote for it., "{source} endorsed {target}."]
  reviewed: [[journal], [film, video game, book, stage work], work about which it printed a critique, "{source} published a review of {target}."]
  dubbed_into: [[television series, film, video game], [language], a translated soundtrack exists for these speakers, "{source} was dubbed into {target}."]
  adapted_from: [[film, television series, video game], [book, stage work], earlier work whose story this retells, "{source} is based on {target}."]
  parodies: [[television series, film], [film, television series, video game], makes fun of by imitation, "{source} spoofs {target}."]
  soundtrack_by: [[video game, film, television series], [band], musicians who recorded its music, "The music of {source} is by {target}."]
  premiered_in: [[stage work, film], [city], where the first public performance took place, "{source} had its premiere in {target}."]
  banned_in: [[video game, film, book, political party], [country, region], territory whose authorities forbid it, "{source} is banned in {target}."]
  crossover: [[video game, book], null, Characters of each appear in the other., "{source} has a crossover with {target}."]
  terminus: [[railway line], [station, town, city, airport], the last stop of the route, "{source} ends at {target}."]
  interchange: [[railway line], null, Passengers can change from one to the other., "{source} connects with {target}."]
  crosses: [[railway line], [body of water, mountain], obstacle that it passes by bridge or tunnel, "{source} crosses {target}."]
  maintained_by: [[railway line, airport, stadium, park], [company, government agency], who keeps it in working order, "{source} is maintained by {target}."]
  codeshare: [[airline], null, Each sells seats on the other's flights., "{source} has a codeshare agreement with {target}."]
  charter_destination: [[airline], [island, city], holiday resort served in summer only, "{source} flies charters to {target}."]
  diverts_to: [[airport], [airport], alternate runway for landings in bad weather, "Flights to {source} are diverted to {target}."]
  creditor: [[company, airline, sports club, country], [bank], lender to which money is owed, "{source} borrowed from {target}."]
  reports_in: [[bank, company, airline], [currency], unit of money in which the accounts are kept, "{source} reports its results in {target}."]
  pegged_to: [[currency], [currency], Its exchange rate is fixed against the other., "{source} is pegged to {target}."]
  regulator: [[bank, broadcaster, airline, company], [government agency], public authority that supervises and licenses it, "{source} is regulated by {target}."]
  tenant: [[building], [company, bank, government agency, journal], business that rents floors here, "{source} lets offices to {target}."]
  renovated_in: [[building, stadium, museum, station], [year], when it was last restored, "{source} was renovated in {target}."]
  lends_to: [[museum], [museum, university], has loaned objects from its collection to, "{source} lent exhibits to {target}."]
  exhibition_subject: [[museum], [battle, warship, earthquake], topic of a display, "{source} has an exhibition about {target}."]
  visible_from: [[mountain, constellation, building], [town, city, island], can be seen on a clear day or night from, "{source} can be seen from {target}."]
  water_supply: [[town, city], [body of water], where its drinking water comes from, "{source} draws its water from {target}."]
  commuters_go_to: [[town], [city], Many of its residents travel there to work., "People in {source} commute to {target}."]
  celebrates: [[town, region, country], [holiday], annual occasion that is observed here, "{source} celebrates {target}."]
  ferry_link: [[island, town], null, A boat service runs between the two., "A ferry joins {source} and {target}."]
  damaged: [[earthquake, battle], [city, town, building], what the disaster left in ruins, "{source} destroyed much of {target}."]
  port_of_call: [[warship], [city, island], harbour where the vessel docked, "{source} called at {target}."]
  toured: [[band], [country, city, stadium], gave concerts in, "{source} played live in {target}."]
  opened_for: [[band], [band], was the support act of, "{source} opened for {target}."]
  pollutes: [[chemical compound], [body of water, park], The substance has been found there at harmful levels., "{source} contaminates {target}."]
  handed_out_by: [[prize], [university, parliament, government agency, journal], body whose jury picks the winners, "{source} is conferred by {target}."]
  final_held_at: [[sports competition], [stadium, city], venue of the deciding match, "The final of {source} was played at {target}."]
  rights_holder: [[sports competition], [broadcaster, company], has paid to show the matches live, "{source} sold its rights to {target}."]
  trade_mission: [[region, city], [country], sent a delegation of businesses to, "{source} sent a trade mission to {target}."]
  borrowed_words_from: [[language], [language], source of loanwords, "{source} borrowed words from {target}."]
  oversees: [[parliament], [government agency, bank], holds to account through hearings, "{source} scrutinises {target}."]
