# A relation table for research and its publications, to copy and edit. The wording is model-written.
relations:
  authored:
    description: A researcher is one of the writers of a paper.
    symmetric: false
    transitive: false
    direction: From the person to the paper.
    source: author
    target: paper
    source_role: a scientist or scholar
    target_role: a research article
    example: "{source} wrote {target}."
    contrast: Unlike reviewed, the name is on the paper.
    implies: ["{source} gets credit for {target}."]
  reviewed:
    description: A researcher judged a manuscript for a venue.
    symmetric: false
    transitive: false
    direction: From the referee to the paper.
    source: author
    target: paper
    source_role: an expert referee
    target_role: a submitted manuscript
    example: "{source} refereed {target}."
    contrast: Unlike authored, the person is independent of it.
    implies: ["{source} read {target} before it appeared."]
  cites:
    description: The source lists the target among its references.
    symmetric: false
    transitive: false
    direction: From the later paper to the earlier.
    source: paper
    target: paper
    source_role: a recent article
    target_role: an earlier, well-known article
    example: "{source} cites {target}."
    contrast: Unlike extends, a mention is enough.
    implies: ["Readers of {source} learn of {target}."]
  extends:
    description: The source builds directly on the method of the target.
    symmetric: false
    transitive: false
    direction: From the follow-up to the original.
    source: paper
    target: paper
    source_role: a follow-up study
    target_role: the paper that introduced a method
    example: "{source} builds on {target}."
    contrast: Unlike refutes, it accepts the earlier work.
    implies: ["{source} would not exist without {target}."]
  refutes:
    description: The source argues that a claim in the target is wrong.
    symmetric: false
    transitive: false
    direction: From the critic to the claim.
    source: paper
    target: paper
    source_role: a critique or failed replication
    target_role: a disputed study
    example: "{source} contradicts {target}."
    contrast: Unlike extends, it rejects the earlier work.
    implies: ["{source} casts doubt on {target}."]
  published_in:
    description: A paper appeared in a journal or at a conference.
    symmetric: false
    transitive: false
    direction: From the paper to the venue.
    source: paper
    target: venue
    source_role: a research article
    target_role: a journal or conference
    example: "{source} appeared in {target}."
    contrast: Unlike about, it says where and not what.
    implies: ["{target} accepted {source}."]
  about:
    description: A paper studies a field or topic.
    symmetric: false
    transitive: false
    direction: From the paper to its subject.
    source: paper
    target: topic
    source_role: a research article
    target_role: a field of study
    example: "{source} is about {target}."
    contrast: Unlike uses_dataset, it is the question studied.
    implies: ["A survey of {target} could mention {source}."]
  uses_dataset:
    description: A paper runs experiments on a collection of data.
    symmetric: false
    transitive: false
    direction: From the paper to the data.
    source: paper
    target: dataset
    source_role: an experimental study
    target_role: a benchmark or corpus
    example: "{source} is evaluated on {target}."
    contrast: Unlike about, it is the material used.
    implies: ["Repeating {source} takes a copy of {target}."]
  affiliated_with:
    description: A researcher works at an institution.
    symmetric: false
    transitive: false
    direction: From the person to the employer.
    source: author
    target: institution
    source_role: a scientist or student
    target_role: a university or laboratory
    example: "{source} works at {target}."
    contrast: Unlike funded_by, it concerns a person.
    implies: ["{source} has colleagues at {target}."]
  funded_by:
    description: An agency paid for the research in a paper.
    symmetric: false
    transitive: false
    direction: From the work to its sponsor.
    source: paper
    target: institution
    source_role: a research article
    target_role: a funding agency or foundation
    example: "{source} was funded by {target}."
    contrast: Unlike affiliated_with, it concerns one piece of work.
    implies: ["{source} thanks {target} for money."]
  advised:
    description: The source supervised the target's doctorate.
    symmetric: false
    transitive: false
    direction: From the teacher to the student.
    source: author
    target: author
    source_role: a senior professor
    target_role: a doctoral student
    example: "{source} was the advisor of {target}."
    contrast: Unlike collaborates_with, one is senior.
    implies: ["{target} learnt the trade from {source}."]
  collaborates_with:
    description: Two researchers do joint work as equals.
    symmetric: true
    transitive: false
    direction: It holds both ways.
    source: author
    target: author
    source_role: a researcher
    target_role: a colleague in the same field
    example: "{source} works with {target}."
    contrast: Unlike advised, neither leads.
    implies: ["{source} knows {target}."]
