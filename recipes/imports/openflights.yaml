# higpt import recipes/imports/openflights.yaml --out openflights [--data FOLDER_OF_DAT_FILES]
# OpenFlights (ODbL): no headers, \N for null, and routes to unknown airports. The descriptions are model-written.
base: https://raw.githubusercontent.com/jpatokal/openflights/5a03602/data
missing: '\N'
tables:
  airports:
    path: airports.dat
    columns: [id, name, city, country, iata, icao, latitude, longitude, altitude, utc_offset, dst, zone, kind, origin]
  airlines:
    path: airlines.dat
    columns: [id, name, alias, iata, icao, callsign, country, active]
  routes:
    path: routes.dat
    columns: [airline, airline_id, from, from_id, to, to_id, codeshare, stops, equipment]
nodes:
  - table: airports
    type: airport
    id: id
    text: "{name}: in {city}"
    label: dst
    features: [latitude, longitude, altitude]
  - {table: airlines, type: airline, id: id, text: "{name}", features: [active]}
  - {table: airports, type: country, id: country, text: "{country}", distinct: true}
edges:
  - table: routes
    relation: flight_to
    source: {type: airport, id: from_id}
    target: {type: airport, id: to_id}
    unknown_ends: set_aside
  - table: routes
    where: codeshare != Y
    relation: flies_from
    source: {type: airline, id: airline_id}
    target: {type: airport, id: from_id}
    unknown_ends: set_aside
  - table: routes
    where: codeshare == Y
    relation: sells_seats_from
    source: {type: airline, id: airline_id}
    target: {type: airport, id: from_id}
    unknown_ends: set_aside
  - {table: airports, relation: located_in, source: {type: airport, id: id}, target: {type: country, id: country}}
  - table: airlines
    relation: based_in
    source: {type: airline, id: id}
    target: {type: country, id: country}
    unknown_ends: set_aside
relations:
  flight_to: {description: A scheduled service links two airports., symmetric: true, source: airport, target: airport}
  flies_from: {description: An airline runs its own aircraft out of an airport., source: airline, target: airport}
  sells_seats_from: {description: A carrier markets a partner's departures as codeshares., source: airline, target: airport}
  located_in: {description: An airport lies within a country's borders., source: airport, target: country}
  based_in: {description: An airline is registered in its home country., source: airline, target: country}
labels:
  airport:
    A: North American summer time
    E: European summer time
    "N": no summer time
    O: Australian summer time
    S: South American summer time
    U: unknown summer time
    Z: New Zealand summer time
