relations:
  follows:
    description: The source keeps receiving what the target publishes.
    source: user
    target: user
    symmetric: false
    implies:
    - '{source} did swollof to {target}.'
  friend:
    description: Two people know and like each other.
    source: user
    target: user
    symmetric: true
    implies:
    - '{source} did dneirf to {target}.'
  blocks:
    description: One account has shut another out for good.
    source: user
    target: user
    symmetric: false
    implies:
    - '{source} did skcolb to {target}.'
  wrote:
    description: A person is the author of a piece of text.
    source: user
    target: post
    symmetric: false
    implies:
    - '{source} did etorw to {target}.'
  likes:
    description: A reader gave a thumbs up to an article.
    source: user
    target: post
    symmetric: false
    implies:
    - '{source} did sekil to {target}.'
  reports:
    description: Somebody complained to the moderators about some content.
    source: user
    target: post
    symmetric: false
    implies:
    - '{source} did stroper to {target}.'
  cites:
    description: An essay refers back to an earlier one.
    source: post
    target: post
    symmetric: false
    implies:
    - '{source} did setic to {target}.'
  replies:
    description: This message was sent as a response in a thread.
    source: post
    target: post
    symmetric: false
    implies:
    - '{source} did seilper to {target}.'
