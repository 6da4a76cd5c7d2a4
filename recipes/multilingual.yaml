# accelerate launch recipes/train.py --config recipes/multilingual.yaml graph=DIR
# For text that is not English. The default LLM reads any script but knows little besides English;
# set llm.model to one that knows your language.
text:
  model: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
