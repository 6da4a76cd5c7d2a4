"""Train, check for leaks and evaluate.

accelerate launch recipes/train.py [--config FILE] [key=value ...]
"""

from higpt_kit.cli.main import main

if __name__ == "__main__":
    main("train")
