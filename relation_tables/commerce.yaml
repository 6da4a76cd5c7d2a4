# A relation table for an online shop, to copy and edit. The wording is model-written.
relations:
  purchased:
    description: A customer paid for a product.
    symmetric: false
    transitive: false
    direction: From the buyer to the goods.
    source: customer
    target: product
    source_role: a shopper
    target_role: an item for sale
    example: "{source} bought {target}."
    contrast: Unlike viewed, money changed hands.
    implies: ["{source} owns {target}."]
  viewed:
    description: A customer opened a product's page.
    symmetric: false
    transitive: false
    direction: From the visitor to the page.
    source: customer
    target: product
    source_role: a visitor who is browsing
    target_role: an item in the catalogue
    example: "{source} looked at {target}."
    contrast: Unlike purchased, it costs nothing.
    implies: ["{source} knows that {target} exists."]
  saved:
    description: A customer put a product on a wish list for later.
    symmetric: false
    transitive: false
    direction: From the shopper to the item.
    source: customer
    target: product
    source_role: a shopper who is waiting
    target_role: a desirable, often costly item
    example: "{source} wishes for {target}."
    contrast: Unlike purchased, the sale has not happened yet.
    implies: ["{source} may buy {target} one day."]
  returned:
    description: A customer sent a product back for a refund.
    symmetric: false
    transitive: false
    direction: From the buyer to the goods.
    source: customer
    target: product
    source_role: a dissatisfied buyer
    target_role: a faulty or ill-fitting item
    example: "{source} sent back {target}."
    contrast: Unlike complains_about, the sale is undone.
    implies: ["{source} no longer has {target}."]
  praises:
    description: A customer gave a product a high rating.
    symmetric: false
    transitive: false
    direction: From the reviewer to the item.
    source: customer
    target: product
    source_role: a happy reviewer
    target_role: a well-made item
    example: "{source} loves {target}."
    contrast: Unlike complains_about, the review is good.
    implies: ["{source} would recommend {target}."]
  complains_about:
    description: A customer wrote that a product is poor.
    symmetric: false
    transitive: false
    direction: From the reviewer to the item.
    source: customer
    target: product
    source_role: an unhappy reviewer
    target_role: a disappointing item
    example: "{source} dislikes {target}."
    contrast: Unlike returned, the customer may keep it.
    implies: ["{source} would warn others off {target}."]
  sells:
    description: A merchant offers a product for sale.
    symmetric: false
    transitive: false
    direction: From the merchant to the goods.
    source: seller
    target: product
    source_role: a shop or trader
    target_role: an item in stock
    example: "{source} stocks {target}."
    contrast: Unlike made_by, the merchant need not have made it.
    implies: ["{target} can be ordered from {source}."]
  made_by:
    description: A product carries a manufacturer's brand.
    symmetric: false
    transitive: false
    direction: From the goods to their maker.
    source: product
    target: brand
    source_role: a manufactured item
    target_role: a company or brand name
    example: "{source} is made by {target}."
    contrast: Unlike sells, there is only one maker.
    implies: ["{target} answers for the quality of {source}."]
  in_category:
    description: A product is listed under a department of the shop.
    symmetric: false
    transitive: false
    direction: From the item to its kind.
    source: product
    target: category
    source_role: a particular item
    target_role: a kind of goods, such as shoes or toys
    example: "{source} is listed under {target}."
    contrast: Unlike made_by, it says what the item is.
    implies: ["Browsing {target} leads to {source}."]
  accessory_for:
    description: The source is an add-on that is used with the target.
    symmetric: false
    transitive: false
    direction: From the add-on to the main item.
    source: product
    target: product
    source_role: a case, cable, refill or spare part
    target_role: a device or appliance
    example: "{source} is an accessory for {target}."
    contrast: Unlike substitute_for, one needs both.
    implies: ["Owners of {target} may want {source}."]
  substitute_for:
    description: Two products serve the same need, so a buyer picks one.
    symmetric: true
    transitive: false
    direction: It holds both ways.
    source: product
    target: product
    source_role: an item
    target_role: a competing item of the same kind
    example: "{source} is an alternative to {target}."
    contrast: Unlike accessory_for, one is enough.
    implies: ["Few people own both {source} and {target}."]
