# accelerate launch recipes/train.py --config recipes/quick.yaml graph=DIR
# A first look: the graph heads train in full, the LLM barely. Use the run with --engine graph.
tune: {steps: 5, validation: 0}
eval: {llm_questions: 0}
