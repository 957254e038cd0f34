"""Tests the Python package around tests/tools/cli/faulty, whose tests take milliseconds."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path

SOURCE = Path(__file__).parents[2] / "python" / "trainmark"


class Layer(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(prefix="Zoë's site "))
        self.addCleanup(shutil.rmtree, self.folder)
        native = shutil.copytree(SOURCE, self.folder / "trainmark") / "native" / "bin"
        native.mkdir(parents=True)
        (native / "trainmark").symlink_to(os.environ["FAULTY_EXECUTABLE"])
        self.variables = {
            **os.environ,
            "PYTHONPATH": str(self.folder),
            "TRAINMARK_HOME": str(self.folder / "home"),
        }

    def start(self, code):
        script = "from trainmark import *\n" + textwrap.dedent(code)
        command = [sys.executable, "-c", script]
        return subprocess.Popen(command, env=self.variables, stdout=subprocess.PIPE, text=True)

    def printed_by(self, code):
        with self.start(code) as process:
            out = process.stdout.read()
        self.assertEqual(process.returncode, 0)
        return out

    def command(self, *arguments):
        command = [sys.executable, "-m", "trainmark", *arguments]
        return subprocess.run(
            command, env=self.variables, capture_output=True, text=True, check=False
        )

    def test_a_whole_run_has_the_originals_attributes_and_log(self):
        out = self.printed_by("""
            r = AIBenchmark(use_CPU=True).run()
            test = r.test_results["8.3"]
            print(len(r.test_results), r.ai_score == r.training_score + r.inference_score,
                  test.mean > 0, test.std >= 0)""")
        self.assertIn("8.3 - training  | batch=10, size=512x512:", out)
        self.assertIn("Device AI Score: ", out)
        self.assertTrue(out.endswith("42 True True True\n"))

    def test_partial_runs_number_their_tests_as_the_original_does(self):
        out = self.printed_by("""
            benchmark = AIBenchmark(use_CPU=True, verbose_level=0)
            for r in benchmark.run_training(), benchmark.run_inference(), benchmark.run_micro():
                print(len(r.test_results), [key for key in r.test_results if key.startswith("8.")],
                      bool(r.training_score), bool(r.inference_score), r.ai_score)""")
        self.assertEqual(
            out.splitlines(),
            [
                "18 ['8.1'] True False None",
                "24 ['8.1', '8.2'] False True None",
                "16 ['8.1'] False True None",
            ],
        )

    def test_a_failed_test_raises_and_keeps_the_others(self):
        self.variables.update(FAULT="memory", FAULT_CASE="5-train")
        out = self.printed_by("""
            try:
                AIBenchmark(True, 0).run_training()
            except FailedTestError as error:
                print(len(error.results.test_results), error)""")
        self.assertRegex(out, r"^17 5-train failed .*memory")

    def test_an_unusable_card_raises(self):
        card = self.folder / "system/sys/bus/pci/devices/0000:01:00.0"
        card.mkdir(parents=True)
        for name, text in {"vendor": "0x10de", "class": "0x030000", "device": "0x2684"}.items():
            (card / name).write_text(text + "\n")
        self.variables["TRAINMARK_SYSTEM_ROOT"] = str(self.folder / "system")
        self.variables["CUDA_VISIBLE_DEVICES"] = "-1"
        out = self.printed_by("""
            try:
                AIBenchmark(verbose_level=0).run()
            except DeviceUnusableError as error:
                print(error)""")
        self.assertIn("cannot use the NVIDIA card at 0000:01:00.0", out)

    def test_a_wrong_precision_is_refused(self):
        out = self.printed_by("""
            try:
                AIBenchmark().run("low")
            except ValueError as error:
                print(error)""")
        self.assertIn('Pass "normal" or "high"', out)

    def test_ctrl_c_stops_a_run_that_has_shown_its_progress(self):
        self.variables.update(FAULT="hang", FAULT_CASE="2-train")
        code = """
            import signal
            signal.signal(signal.SIGINT, signal.default_int_handler)
            try:
                AIBenchmark(True).run_training()
            except KeyboardInterrupt:
                print("stopped")"""
        with self.start(code) as process:
            next(line for line in process.stdout if line.startswith("1.2 - training"))
            process.send_signal(signal.SIGINT)
            self.assertTrue(process.stdout.read().endswith("stopped\n"))
        self.assertIn("unfinished", self.command("history").stdout)

    def test_the_command_passes_on_arguments_and_exit_codes(self):
        ended = self.command("--tests", "a b")
        self.assertEqual(ended.returncode, 2)
        self.assertIn("there is no test 'a b'", ended.stderr)


if __name__ == "__main__":
    unittest.main()
