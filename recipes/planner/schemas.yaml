# The subjects that the shipped planner's questions are written about. All of it is model-written.
# Film, football and geography are left out, so that questions about them measure how well it transfers.
#
# A type is its synonyms, then its columns. A relation is
#   source target | nouns for the target | predicates | whole questions that ask for the target of X
# A predicate's subject is the source, or after < the target. A verb's forms are finite:base:participle.

columns:  # nouns | more, less | most, least | whole questions
  price: price, cost, unit price | more expensive, cheaper | most expensive, cheapest | how much is X, how much does X cost
  age: age | older, younger | oldest, youngest | how old is X
  salary: salary, pay, wage, income | better paid, paid less | best paid, lowest paid | how much does X earn
  weight: weight, mass | heavier, lighter | heaviest, lightest | how heavy is X, how much does X weigh
  height: height | taller, shorter | tallest, shortest | how tall is X, how high is X
  length: length | longer, shorter | longest, shortest | how long is X
  duration: duration, minutes, length | longer, shorter | longest, shortest | how long is X, how long does X last
  pages: pages, page count, length | longer, shorter | longest, shortest | how many pages does X have, how long is X
  size: size, area, floor area | larger, smaller | largest, smallest | how big is X, how large is X
  capacity: capacity, seats, size | bigger, smaller | biggest, smallest | how many people fit in X, how big is X
  headcount: headcount, workforce, size | bigger, smaller | largest, smallest | how many people does X employ
  enrolment: enrollment, attendance, size | larger, smaller | biggest, smallest | how many people attend X
  revenue: revenue, turnover, sales | richer, poorer | richest, poorest | how much does X make
  rating: rating, score, stars | better, worse | best, worst | how good is X, how is X rated
  speed: speed, top speed, velocity | faster, slower | fastest, slowest | how fast is X
  budget: budget, funding | better funded, cheaper | best funded, cheapest | how much money does X get
  stock: stock, quantity, units in stock | more plentiful, scarcer | most plentiful, scarcest | how many units of X are left
  depth: depth | deeper, shallower | deepest, shallowest | how deep is X
  plays: popularity, views, downloads | more popular, less popular | most popular, least popular | how popular is X
  power: power, wattage, output | stronger, weaker | most powerful, weakest | how powerful is X
  calories: calories, energy | richer, lighter | richest, lightest | how many calories are in X
  priority: priority, severity | more urgent, less urgent | most urgent, least urgent | how urgent is X
  dose: dose, strength | stronger, milder | strongest, mildest | how strong is X
  year: year, date, start date | later, earlier | newest, earliest | when was X made, when did X start

people: >-
  person employee customer artist researcher patient doctor developer student teacher chef sailor user technician
  keeper vet lawyer judge

categories:
  status: open, closed, pending, active, retired, cancelled
  colour: red, blue, green, black, white
  gender: female, male
  tier: gold, silver, premium, basic
  label: urgent, public, private, organic, digital, senior, junior

schemas:
  library:
    types: {book: "book, novel, title | pages price rating", person: "person, individual | age", publisher: "publisher, company | revenue", subject: "subject, topic, keyword", year: year, format: "format, category", language: language}
    relations:
      - book person | author, writer, novelist | <wrote:write:written, <authored:author, is by
      - book person | editor | <edited:edit
      - book person | illustrator, artist | <illustrated:illustrate, <drew:draw:drawn
      - book person | translator | <translated:translate
      - book publisher | publisher | <published:publish, <printed:print, <issued:issue
      - book subject | subject, topic, theme, keyword | is about, covers:cover:covered, deals with, <describes:describe:described | what words describe X
      - book year | publication year, year, publication date | was published in, came:come out in, appeared:appear in | when did X come out, when was X published
      - book format | category, type, kind | falls under, belongs to | what sort of book is X
      - book language | language | is written in, is available in
  company:
    types: {employee: "employee, person, worker | age salary gender", team: "department, team, unit | budget", office: "office, site, branch | size", project: "project, initiative | budget status year", skill: skill, job: "job, title, role"}
    relations:
      - employee employee | manager, boss, supervisor | reports to, <manages:manage:managed, <supervises:supervise:supervised, works under
      - employee employee | mentor, coach | <mentors:mentor:mentored, learns from
      - employee team | department, team | works in, belongs to, is in, is a member of
      - team employee | head, leader, chief | <leads:lead:led, <runs:run:run, is headed by
      - employee office | office, workplace | works at, sits in, is based at | where does X work
      - team office | location, office | is located in, is based in | where is X
      - employee project | project, assignment | works on, is assigned to, contributes to
      - employee skill | skill, expertise | knows:know:known, is skilled in, is good at
      - employee job | job, role, title, occupation | works as, serves as | what does X do
  shop:
    types: {customer: "customer, client, buyer, shopper | age tier", order: "order, purchase | price status year", product: "product, item, article | price weight stock colour", supplier: "supplier, vendor, company | revenue", category: "category, type", shipper: "shipper, carrier", brand: brand}
    relations:
      - order customer | customer, buyer | <placed:place, <made:make:made, is from
      - order product | item, product | contains:contain, includes:include, <is in, <is part of
      - product supplier | supplier, vendor, provider | <supplies:supply:supplied, <sells:sell:sold, comes from
      - product category | category, type, kind | belongs to, is in, is listed under | what kind of product is X
      - order shipper | shipper, carrier, courier | <shipped:ship, <delivered:deliver
      - product customer | reviewer | <reviewed:review, <rated:rate
      - product customer | buyer, purchaser | <bought:buy:bought, <purchased:purchase, <ordered:order
      - product brand | brand, maker, manufacturer | <makes:make:made, <manufactures:manufacture:manufactured
  family:
    types: {person: "person, individual | age height gender", school: "school, college, university | enrolment", faith: "religion, faith", job: "profession, occupation, job", town: "town, place", year: year}
    relations:
      - person person | father, dad | <fathered:father
      - person person | mother, mom | <gave:give birth to
      - person person | child, kid, offspring | raised:raise, is a parent of
      - person person | spouse, partner, husband, wife | =is married to, married:marry
      - person person | friend, buddy | =is friends with, knows:know
      - person school | school, alma mater | studied:study at, attended:attend, graduated:graduate from | where did X study
      - person faith | religion, faith | believes in, practices:practice:practiced
      - person job | profession, occupation, job | works as | what does X do for a living
      - person town | birthplace, hometown | was born in, is from, comes from | where was X born, where is X from
      - person town | residence, home | lives in, resides in | where does X live
      - person year | birth year, year of birth | was born in | when was X born
  music:
    types: {song: "song, track, tune | duration plays", album: "album, record | price rating year", artist: "artist, musician, person | age", band: "band, group", label: "label, company | revenue", style: "genre, style", instrument: instrument}
    relations:
      - song artist | singer, performer, vocalist | <sang:sing:sung, <performed:perform, features:feature:featured, <appears on
      - song artist | composer, songwriter, writer | <composed:compose, <wrote:write:written
      - song artist | producer | <produced:produce
      - song album | album | is on, appears on, <contains:contain
      - album label | label, record label | <released:release, came:come out on
      - song style | genre, style, type | belongs to, falls under | what kind of music is X
      - artist band | band, group | plays in, is a member of, is in
      - artist instrument | instrument | plays:play:played, performs on
      - album band | band, creator | <recorded:record, is by
  research:
    types: {paper: "paper, article, publication | pages year", researcher: "researcher, scientist, person | age", venue: "venue, journal, conference | rating", lab: "institution, university, lab | budget", field: "field, topic, area", funder: "agency, funder"}
    relations:
      - paper researcher | author, writer | <wrote:write:written, <authored:author, is by
      - paper researcher | reviewer, referee | <reviewed:review
      - paper paper | reference | cites:cite:cited, refers to, builds on
      - paper venue | venue, journal | was published in, appeared:appear in | where was X published
      - researcher lab | affiliation, employer, institution | works at, is affiliated with, <employs:employ:employed | where does X work
      - researcher researcher | advisor, supervisor | <advised:advise, studied:study under
      - paper field | topic, field, tag | is about, is tagged with, discusses:discuss:discussed
      - lab funder | sponsor, funder | <funds:fund:funded, <sponsors:sponsor:sponsored
  hospital:
    types: {patient: "patient, person | age weight gender", doctor: "doctor, physician | salary", drug: "drug, medicine, medication | price dose", disease: "disease, illness, condition", ward: "ward, unit | capacity", symptom: symptom, gene: "gene | length"}
    relations:
      - patient doctor | doctor, physician | <treats:treat:treated, sees:see:seen, <looks after
      - patient disease | diagnosis, condition | suffers from, is diagnosed with
      - patient drug | medication, prescription | takes:take:taken, is on
      - disease drug | treatment, cure, remedy | <treats:treat:treated, <cures:cure:cured
      - drug symptom | side effect | causes:cause:caused, leads to
      - disease symptom | symptom, sign | presents with, <indicates:indicate:indicated
      - patient ward | ward, location | stays in, is in, was admitted to | where is X
      - doctor ward | ward | works in
      - drug gene | target | targets:target:targeted, inhibits:inhibit:inhibited, binds to
      - drug drug | interaction | =interacts with
  software:
    types: {service: "service, app, application | plays status", package: "package, library, module | size", developer: "developer, engineer, user", server: "server, host, machine | power", bug: "bug, issue, ticket | priority status", licence: license, rack: "rack, cabinet | height"}
    relations:
      - package package | dependency, requirement | depends on, requires:require:required, imports:import:imported
      - service package | library, component | uses:use:used, is built with
      - package developer | maintainer, owner | <maintains:maintain:maintained, <owns:own:owned
      - service server | host, server | runs on, <hosts:host:hosted, is deployed on | where does X run
      - bug developer | reporter | <reported:report, <filed:file, <opened:open
      - bug developer | assignee | is assigned to, <fixes:fix:fixed
      - bug service | service | affects:affect:affected, occurs in
      - package licence | license | is licensed under
      - server rack | rack, location | is in, sits in | where is X
      - server server | peer, neighbor | =is connected to, is next to, adjoins:adjoin
  school:
    types: {student: "student, pupil | age rating", course: "course, class, module | duration enrolment", teacher: "teacher, professor, person | salary", room: "room, hall | capacity size", building: "building | height size year", faculty: "faculty, department | budget", grade: grade}
    relations:
      - student course | course, class | takes:take:taken, is enrolled in, attends:attend:attended
      - course teacher | teacher, instructor, lecturer | <teaches:teach:taught, <gives:give:given
      - course course | prerequisite | requires:require:required, comes after
      - course room | room, classroom | is held in, meets in | where is X held
      - room building | building | is in, is located in, <contains:contain | where is X
      - building room | largest room, main hall | <is the main hall of
      - building building | neighbor | =is next to, faces:face, is adjacent to
      - teacher faculty | department, faculty | belongs to, works in
      - student teacher | tutor, advisor | <tutors:tutor:tutored, <advises:advise:advised
      - student grade | grade, level | is in, is at
  cooking:
    types: {dish: "dish, recipe, meal | calories price duration", ingredient: "ingredient, food | weight price", chef: "chef, cook, person | age", restaurant: "restaurant, diner | rating capacity", cuisine: "cuisine, style", allergen: allergen, street: "street, road | length"}
    relations:
      - dish ingredient | ingredient | contains:contain, uses:use:used, is made with, <goes:go into
      - dish chef | creator, inventor | <created:create, <invented:invent
      - dish restaurant | restaurant | <serves:serve:served, <offers:offer:offered, is on the menu at
      - chef restaurant | employer, workplace | cooks at, works for | where does X cook
      - restaurant chef | owner, proprietor | <owns:own:owned, belongs to
      - dish cuisine | cuisine, type | belongs to, comes from | what kind of food is X
      - ingredient allergen | allergen | contains:contain
      - restaurant street | address, street | is on, is located on | where is X
      - ingredient ingredient | substitute, replacement | <replaces:replace:replaced
  finance:
    types: {company: "company, firm, business | revenue headcount year", person: "person, individual | age salary", bank: "bank, lender | revenue", account: "account | budget status", industry: "industry, sector", fund: "fund, investor | budget"}
    relations:
      - company person | founder, creator | <founded:found, <started:start, <established:establish
      - company person | chief executive, ceo, boss | <runs:run:run, <leads:lead:led
      - person company | employer | works for, <employs:employ:employed, is at | where does X work
      - company company | parent, owner | <owns:own:owned, <acquired:acquire, is a subsidiary of
      - company company | competitor, rival | =competes with
      - company fund | investor, backer, shareholder | <invested:invest in, <backs:back:backed
      - company industry | industry, sector | operates in, is in
      - account person | holder, owner | <holds:hold:held, belongs to
      - account bank | bank | is held at, is with
      - account account | payee, recipient | paid:pay:paid, sent:send money to
  transport:
    types: {ship: "ship, vessel, boat | length speed weight", sailor: "sailor, person | age height", dock: "dock, berth | depth", line: "line, route | length", station: "station, stop | plays depth", operator: "operator, company | headcount", cargo: "cargo, goods | weight", number: "number, code"}
    relations:
      - ship sailor | captain, skipper, commander | <commands:command:commanded
      - sailor ship | ship, vessel | serves on, sails on, works on
      - ship dock | dock, home berth | is moored at, docks at | where is X
      - ship operator | builder, manufacturer | <built:build:built, <constructed:construct
      - line operator | operator | <operates:operate:operated, <runs:run:run
      - line station | stop, station | stops at, passes:pass through, goes:go through, serves:serve:served
      - line station | terminus, last stop | ends at, terminates at
      - ship cargo | cargo, load | carries:carry:carried, transports:transport:transported
      - ship number | hull number, number | bears:bear, is numbered
      - station station | neighbor, connection | =is next to, connects to
  social:
    types: {user: "user, member, person | age tier", post: "post, message | plays label year", group: "group, community, forum | size", tag: "tag, hashtag, topic", event: "event, meetup | enrolment price"}
    relations:
      - user user | followee | follows:follow:followed, subscribes to
      - post user | author, poster | <posted:post, <wrote:write:written, is by
      - post user | fan, liker | <liked:like, <upvoted:upvote
      - post post | parent | replies:reply to, answers:answer:answered
      - user group | group, community | joined:join, is a member of, belongs to
      - group user | moderator, admin | <moderates:moderate:moderated
      - post tag | tag, topic | is tagged with, is about, mentions:mention:mentioned
      - event user | attendee, guest, participant | <attended:attend, <went:go to, <took:take part in
      - event user | organizer, host | <organized:organize, <hosted:host
  museum:
    types: {work: "artwork, painting, piece | price height year", artist: "artist, person | age", museum: "museum, gallery | size enrolment", movement: "movement, style", material: "material, medium", century: "century, period"}
    relations:
      - work artist | painter, creator, artist | <painted:paint, <created:create, is by
      - work artist | subject, sitter | depicts:depict:depicted, shows:show:shown, <appears in
      - work artist | restorer | <restored:restore
      - work museum | location, museum | hangs in, <exhibits:exhibit:exhibited, is kept at | where is X
      - artist movement | movement, style | belongs to, is associated with
      - work material | material, medium | is made of, is done in
      - work century | period, date | dates from, was made in | when was X made
      - artist artist | influence, inspiration | <influenced:influence, <inspired:inspire
  factory:
    types: {machine: "machine, device | power weight status", part: "part, component | price weight stock", plant: "plant, factory | size headcount", technician: "technician, mechanic | salary", fault: "fault, defect | priority", model: "model, type"}
    relations:
      - machine part | part, component | contains:contain, needs:need:needed, <is part of, <fits:fit
      - machine plant | site, location | is installed in, is at | where is X
      - part plant | maker, producer, origin | <produces:produce:produced, is made at
      - machine technician | operator | <operates:operate:operated, <uses:use:used
      - machine technician | inspector | <inspected:inspect, <checked:check
      - fault machine | machine | occurred:occur on, affects:affect:affected
      - fault part | cause | <caused:cause, is due to
      - machine model | model, type | is an instance of
  zoo:
    types: {animal: "animal, creature | weight speed age", species: "species, breed | length", keeper: "keeper, person | age", pen: "enclosure, pen | size", food: "food, feed | calories", vet: "vet, veterinarian"}
    relations:
      - animal species | species, kind | belongs to | what kind of animal is X
      - animal keeper | keeper, carer | <feeds:feed:fed, <cares for
      - animal keeper | trainer | <trained:train
      - animal pen | enclosure, home | lives in, is kept in, <houses:house:housed | where does X live
      - species food | diet, food | eats:eat:eaten, feeds on
      - species species | prey | hunts:hunt:hunted, preys on
      - animal vet | vet | <examined:examine, <vaccinated:vaccinate
      - pen pen | neighbor | =is next to, touches:touch, is beside
  court:
    types: {case: "case, lawsuit, trial | duration status year", lawyer: "lawyer, attorney | salary", judge: "judge, justice | age", party: "party, company | revenue", court: "court, tribunal", law: "law, statute, act | pages"}
    relations:
      - case judge | judge | <heard:hear:heard, <decided:decide, <presided:preside over
      - case party | plaintiff, claimant | <brought:bring:brought, <filed:file
      - case party | defendant | is against, <was sued in
      - party lawyer | counsel, lawyer | <represents:represent:represented, hired:hire
      - judge court | court | sits on, serves on
      - case law | legal basis, statute | invokes:invoke:invoked, relies:rely on
      - case case | precedent | cites:cite:cited, follows:follow:followed
