# higpt import recipes/imports/northwind.yaml --out northwind [--data FOLDER_OF_CSV_FILES]
# Eleven relational tables: foreign keys and two join tables. The descriptions are model-written.
base: https://raw.githubusercontent.com/neo4j-graph-examples/northwind/47c5b50/import
missing: "NULL"
tables:
  categories: categories.csv
  customers: customers.csv
  employees: employees.csv
  employee_territories: employee-territories.csv
  order_details: order-details.csv
  orders: {path: orders.csv, overflow: shipAddress}  # 176 addresses hold an unquoted comma
  products: products.csv
  regions: regions.csv
  shippers: shippers.csv
  # In 9 rows a comma is in the address or in the name. The mapping uses no column between the two.
  suppliers: {path: suppliers.csv, overflow: address}
  territories: territories.csv
nodes:
  - {table: categories, type: category, id: categoryID, text: "{categoryName}: {description}"}
  - {table: customers, type: customer, id: customerID, text: "{companyName}: a shop in {city}", label: country}
  - {table: employees, type: employee, id: employeeID, text: "{firstName} {lastName}: {title}, in {city}"}
  - {table: orders, type: order, id: orderID, text: "Order {orderID}: to {shipName}, {shipCity}", features: [freight]}
  - {table: products, type: product, id: productID, text: "{productName}: {quantityPerUnit}", features: [unitPrice]}
  - {table: regions, type: region, id: regionID, text: "{regionDescription} region"}
  - {table: shippers, type: shipper, id: shipperID, text: "{companyName}: a freight company"}
  - {table: suppliers, type: supplier, id: supplierID, text: "{companyName}: a food maker in {city}, {country}"}
  - {table: territories, type: territory, id: territoryID, text: "{territoryDescription}"}
edges:
  - {table: orders, relation: placed, source: {type: customer, id: customerID}, target: {type: order, id: orderID}}
  - {table: orders, relation: sold, source: {type: employee, id: employeeID}, target: {type: order, id: orderID}}
  - {table: orders, relation: shipped, source: {type: shipper, id: shipVia}, target: {type: order, id: orderID}}
  - table: order_details
    where: discount == 0
    relation: contains
    source: {type: order, id: orderID}
    target: {type: product, id: productID}
    weight: quantity
  - table: order_details
    where: discount > 0
    relation: discounts
    source: {type: order, id: orderID}
    target: {type: product, id: productID}
    weight: quantity
  - {table: products, relation: supplies, source: {type: supplier, id: supplierID}, target: {type: product, id: productID}}
  - {table: products, relation: in_category, source: {type: product, id: productID}, target: {type: category, id: categoryID}}
  - {table: employees, relation: reports_to, source: {type: employee, id: employeeID}, target: {type: employee, id: reportsTo}}
  - table: employee_territories
    relation: covers
    source: {type: employee, id: employeeID}
    target: {type: territory, id: territoryID}
  - {table: territories, relation: in_region, source: {type: territory, id: territoryID}, target: {type: region, id: regionID}}
relations:
  placed: {description: A customer asked for the goods on an order., source: customer, target: order}
  sold: {description: A member of the sales staff handled the deal., source: employee, target: order}
  shipped: {description: A freight company carried the delivery., source: shipper, target: order}
  contains: {description: An order lists a product at its full price., source: order, target: product}
  discounts: {description: Money was taken off an item when it was bought., source: order, target: product}
  supplies: {description: A maker provides a food or drink for resale., source: supplier, target: product}
  in_category: {description: A product is of a kind of food or drink., source: product, target: category}
  reports_to: {description: The source is managed by the target., source: employee, target: employee}
  covers: {description: A salesperson is responsible for a town., source: employee, target: territory}
  in_region: {description: A town lies in a part of the country., source: territory, target: region}
