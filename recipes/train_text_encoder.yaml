# accelerate launch recipes/train.py --config recipes/train_text_encoder.yaml graph=DIR
# Trains the text encoder first, with a masked-token loss beside the graph encoder's losses.
# Every node is then encoded again, and the run folder holds the new encoder.
text: {steps: 100, learning_rate: 2.0e-5}
