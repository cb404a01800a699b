"""Compressed input against decompressing alone, and compressed output against compressing alone."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from compare.files import common
from compare.harness.checks import check_same
from compare.harness.runner import Case
from compare.harness.setup import CORES, Bench, require, save
from compare.harness.tables import MB, Row, Table, at_least, at_most, fastest, ratio
from compare.harness.timing import Argv, Contender, Timing, race

COPIES = 3
COST = "Time ÷ fastest tool's"


@dataclass(frozen=True)
class Codec:
    suffix: str
    compressor: tuple[str, ...]
    decompressors: tuple[str, ...]

    def prepare(self, bench: Bench) -> None:
        for program in self.decompressors:
            bench.record_version(require(program, "install it to compare with it"))

    def decompress(self, path: Path) -> Argv:
        return [self.compressor[0], "-dc", path]


GZIP = Codec(".gz", ("pigz",), ("gzip", "pigz"))
ZSTD = Codec(".zst", ("zstd", "-T0"), ("zstd",))


def cost_rows(tools: list[Timing]) -> list[Row]:
    return [Row(tool, ratio(tool.seconds, fastest(tools))) for tool in tools]


def compressed_input(codec: Codec, bench: Bench) -> Table:
    codec.prepare(bench)
    count = bench.scaled(common.DOCUMENTS)
    with bench.scratch(count * common.DOCUMENT_BYTES * COPIES) as folder:
        plain = common.documents(bench, folder, count)
        packed = save([*codec.compressor, "-c", plain.path], folder / f"input.ndjson{codec.suffix}")
        output = folder / "output.ndjson"
        contenders = [common.stamp(bench, packed, output, plain.check_json)] + [
            Contender(
                f"{program} -dc",
                [program, "-dc", packed],
                lambda _: check_same(output, plain.path),
                output,
                redirect=True,
            )
            for program in codec.decompressors
        ]
        ours, *tools = race(contenders, bench.runs)
    cost = ratio(ours.seconds, fastest(tools))
    rows = [
        Row(ours, cost, [at_most(cost, 1.2)]),
        *cost_rows(tools),
    ]
    note = "The tools only decompress to a file."
    return Table(f"Stamp {count:,} documents from a {codec.suffix} file", COST, rows, [note])


def compressed_output(codec: Codec, bench: Bench) -> Table:
    codec.prepare(bench)
    count = bench.scaled(common.DOCUMENTS)
    with bench.scratch(count * common.DOCUMENT_BYTES * COPIES) as folder:
        plain = common.documents(bench, folder, count)
        output = folder / f"output.ndjson{codec.suffix}"
        unpacked = codec.decompress(output)
        stamp = common.stamp(bench, plain.path, output, lambda _: plain.check_json(unpacked))
        compressor = Contender(
            " ".join(codec.compressor),
            [*codec.compressor, "-c", plain.path],
            lambda _: check_same(unpacked, plain.path),
            output,
            redirect=True,
        )
        ours, tool = race([stamp, compressor], bench.runs)
    all_cores = at_least(ours.cores, round(0.8 * CORES, 1), " cores")
    rows = [Row(ours, ratio(ours.seconds, tool.seconds), [all_cores]), *cost_rows([tool])]
    sizes = [
        f"{run.name} wrote {run.output_bytes / MB:,.0f} MB."
        for run in (ours, tool)
        if run.output_bytes
    ]
    note = f"The tool only compresses the input, which has no keys. {' '.join(sizes)}"
    return Table(f"Stamp {count:,} documents into a {codec.suffix} file", COST, rows, [note])


CASES: dict[str, Case] = {
    "gzip-in": partial(compressed_input, GZIP),
    "zstd-in": partial(compressed_input, ZSTD),
    "gzip-out": partial(compressed_output, GZIP),
    "zstd-out": partial(compressed_output, ZSTD),
}
