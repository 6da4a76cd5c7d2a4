"""Train the planner that ships in the package, or one like it for another LLM.

python recipes/planner/build.py simple_questions=FILE output_dir=DIR [model=NAME] [train.steps=N]
"""

import sys

from higpt_kit.config import load_settings
from higpt_kit.training.planner.build import PlannerSettings, build_planner

if __name__ == "__main__":
    build_planner(load_settings(PlannerSettings, None, sys.argv[1:]))
