import subprocess
import sys

GENERATED = """
import numba
import bayescrowd.numerics.kernels

made = {"__name__": None}
exec("def doubled(x): return 2 * x", made)
print(numba.njit(made["doubled"])(21))
"""


def test_the_notice_of_compiling_lets_a_function_without_a_module_pass():
    # In a fresh process, where the notice has not been given yet.
    done = subprocess.run([sys.executable, "-c", GENERATED], capture_output=True, text=True)
    assert (done.stdout.strip(), done.stderr) == ("42", "")
