"""Check a run, then measure every line.

python eval/run_eval.py RUN [--graph DIR]
"""

from higpt_kit.cli.main import main

if __name__ == "__main__":
    main("eval")
