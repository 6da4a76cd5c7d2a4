"""Audit a run for leaks, or a split before training.

python eval/check_leakage.py RUN
python eval/check_leakage.py graph=DIR
"""

from higpt_kit.cli.main import main

if __name__ == "__main__":
    main("check")
