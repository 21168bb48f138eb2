"""The keys of shard lines, through the partitioner in the Hadoop jars that come with pyspark."""

import tempfile
import unittest
from pathlib import Path

from programs import EXAMPLES, run
from pyspark import SparkConf
from pyspark.java_gateway import launch_gateway

WORD_COUNT = EXAMPLES / "word_count"


class Hadoop(unittest.TestCase):
    def test_partitions_go_to_any_number_of_reducers_in_turn(self):
        words = Path(self.enterContext(tempfile.TemporaryDirectory())) / "words.txt"
        words.write_text("to be or not to be\n")
        plan = run(WORD_COUNT, "plan", "--shards", 1, "--partitions", 120, words)
        lines = run(WORD_COUNT, "map", input=plan).splitlines()

        gateway = launch_gateway(SparkConf())
        self.enterContext(gateway.proc)
        self.addCleanup(gateway.shutdown)
        hadoop = gateway.jvm.org.apache.hadoop
        partitioner = hadoop.mapred.lib.HashPartitioner()
        keys = [hadoop.io.Text(line.split("\t")[0]) for line in lines]
        for count in 7, 16, 31, 120:
            reducers = [partitioner.getPartition(key, None, count) for key in keys]
            self.assertEqual(reducers, [(reducers[0] + n) % count for n in range(120)])
