"""Tests the CPU backend of the Windows zip, and the wheel that holds the same files."""

import os
import unittest
import zipfile

from wine import PROGRAM, WineTest, windows_path


def files_below(archive, prefix):
    with zipfile.ZipFile(archive) as opened:
        return {
            entry.filename.removeprefix(prefix): entry.CRC
            for entry in opened.infolist()
            if entry.filename.startswith(prefix) and not entry.is_dir()
        }


class Cpu(WineTest):
    def test_small_cases_verify_on_each_instruction_set(self):
        for limit in ("ALL", "AVX2", "SSE41"):
            with self.subTest(limit):
                self.variables["ONEDNN_MAX_CPU_ISA"] = limit
                out, _ = self.trainmark("verify", "--device", "cpu", "1-small", "8-small")
                self.assertIn("2 of 2 verified", out)

    @unittest.skipUnless("TRAINMARK_FULL_TESTS" in os.environ, "it needs --full")
    def test_every_small_case_verifies(self):
        self.patience_seconds = 1200
        for suite, count in (("classic", 19), ("modern", 4)):
            out, _ = self.trainmark("verify", "--device", "cpu", "--suite", suite)
            self.assertIn(f"{count} of {count} verified", out)

    def test_the_cpu_stands_beside_a_gpu(self):
        self.install_gpu()
        out, _ = self.trainmark("--tests", "8-small", "--quick")
        self.assertIn("without oneDNN", out)
        self.assertRegex(out, r"GPU ms +CPU ms +Speed-up\n8-small.*\dx")
        kinds = {result["device"]["kind"] for result in self.json("history")}
        self.assertEqual(kinds, {"cpu", "gpu"})


class Wheel(WineTest):
    def setUp(self):
        super().setUp()
        [self.wheel] = PROGRAM.parents[1].glob("*-py3-none-win_amd64.whl")

    def test_it_holds_the_files_of_the_zip(self):
        [archive] = PROGRAM.parents[1].glob("*.zip")
        in_zip = files_below(archive, archive.stem + "/")
        self.assertIn("trainmark.exe", in_zip)
        self.assertEqual(files_below(self.wheel, "trainmark/native/"), in_zip)

    def test_its_executable_runs_and_finds_the_wheels_beside_it(self):
        with zipfile.ZipFile(self.wheel) as opened:
            opened.extractall(self.folder)
        self.program = self.folder / "trainmark" / "native" / "trainmark.exe"
        self.install_driver()
        cudnn = self.folder / "nvidia" / "cudnn" / "bin"
        self.install_libraries(self.folder / "nvidia" / "cu13" / "bin" / "x86_64", cudnn)
        self.variables["TRAINMARK_WHEELS"] = windows_path(self.folder)
        self.assertIn(windows_path(cudnn), self.trainmark("doctor", "--quick")[0])
