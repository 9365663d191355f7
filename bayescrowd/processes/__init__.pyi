from . import search
from .choice.choosing import Choice, choose
from .choice.costs import Costs
from .choice.plan import Plan
from .precision import Precision
from .rules.catalogue import PAPER, STANDARD, read_space
from .rules.create import CollectDecide, FindFixVerify, IterativeRefinement
from .rules.crowds import Crowd, FunctionCrowd, Question, ReplayedCrowd, Reply, Task
from .rules.decide import BeatByK, Contest, Rule, Sequential, StatisticalReduction, Tally
from .rules.exact import expect
from .rules.process import Outcome, Process, gather
from .rules.simulated import SimulatedCrowd, SimulatedEditors
from .rules.space import Space, recombine
from .rules.staged import Escalate, InRounds
from .rules.weighted import UntilSure, Weighted, WeightedContest, WhileWorth
from .running.polling import RunStatus, run

__all__ = [
    "PAPER",
    "STANDARD",
    "BeatByK",
    "Choice",
    "CollectDecide",
    "Contest",
    "Costs",
    "Crowd",
    "Escalate",
    "FindFixVerify",
    "FunctionCrowd",
    "InRounds",
    "IterativeRefinement",
    "Outcome",
    "Plan",
    "Precision",
    "Process",
    "Question",
    "ReplayedCrowd",
    "Reply",
    "Rule",
    "RunStatus",
    "Sequential",
    "SimulatedCrowd",
    "SimulatedEditors",
    "Space",
    "StatisticalReduction",
    "Tally",
    "Task",
    "UntilSure",
    "Weighted",
    "WeightedContest",
    "WhileWorth",
    "choose",
    "expect",
    "gather",
    "read_space",
    "recombine",
    "run",
    "search",
]
