"""What a run folder holds. It has no pickle, and nothing in it depends on where it lies."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from hashlib import blake2b, file_digest
from pathlib import Path

from pydantic import ValidationError

from higpt_kit.config import Config, HeldOut, load_config
from higpt_kit.data.folder import is_bundled, locate, table_path
from higpt_kit.data.tables import find_table
from higpt_kit.errors import InputError
from higpt_kit.files import read_text
from higpt_kit.models.graph_model import Calibration
from higpt_kit.pretrained import ModelRef
from higpt_kit.runs.additions import Additions
from higpt_kit.yamlfile import Strict

FORMAT = 2
MANIFEST = "run.json"  # written last, so it marks a finished run
CONFIG = "config.yaml"
GRAPH_WEIGHTS = "graph.safetensors"
PROJECTOR = "projector.safetensors"
EMBEDDINGS = "embeddings.safetensors"  # only with the `embeddings` setting
ADAPTER = "adapter"
TOKENIZER = "tokenizer"
PROMPTS = "prompts"
RECORD = "record"
TEXT_ENCODER = "text_encoder"  # only if it was trained
CARD = "README.md"
HISTORY = "history.json"
LEAKAGE = "leakage.json"
PREDICTIONS = "predictions.jsonl"
REPORT = "report.json"
PAGE = "report.html"
ABLATION = "ablation.json"
OTHER_GRAPHS = "on"
SUBJECT = "subject.json"  # in each folder under OTHER_GRAPHS: what its results are about
CONTENTS = (
    MANIFEST,
    CONFIG,
    GRAPH_WEIGHTS,
    PROJECTOR,
    EMBEDDINGS,
    ADAPTER,
    TOKENIZER,
    PROMPTS,
    RECORD,
    TEXT_ENCODER,
    CARD,
    HISTORY,
)
EVALUATION = (LEAKAGE, PREDICTIONS, REPORT, PAGE, ABLATION, OTHER_GRAPHS)
# What may differ from training when a run is used. The rest is fixed by its weights.
_CHANGEABLE = (
    "eval",
    "tasks",
    "predictors",
    "adapt",
    "waive",
    "precision",
    "text.model",
    "llm.model",
    "llm.max_tokens",
    "graph",
    "relations",
    "compress.targets",
)


def graph_digest(graph: str | Path, relations: str | Path | None) -> str:
    """A hash of a graph's files, by which it is known after a move."""
    folder = locate(graph)
    tables = [find_table(folder, name) for name in ("nodes", "edges", "negatives")]
    digest = blake2b(digest_size=16)
    for path in (*tables, table_path(folder, relations), folder / "split.yaml"):
        if path and path.exists():
            with path.open("rb") as file:
                digest.update(file_digest(file, "blake2b").digest())
    return digest.hexdigest()


class Manifest(Strict):
    format: int = FORMAT
    version: str  # of higpt-kit
    graph: str  # its name in the record
    graph_digest: str | None = None
    data: str  # a fingerprint of what training and validation could see
    text_model: ModelRef
    text_trained: bool = False
    text_width: int
    llm: ModelRef
    trained: tuple[str, ...]  # relations
    held_out: HeldOut
    calibration: Calibration
    additions: Additions = Additions()
    cost: dict[str, float]
    notes: tuple[str, ...]

    def held_out_among(self, names: Collection[str]) -> HeldOut:
        """The run's own split, in which any relation that it has never met is a test relation."""
        valid = tuple(name for name in self.held_out.valid if name in names)
        met = {*self.trained, *valid} - set(self.held_out.test)
        return HeldOut(valid=valid, test=tuple(name for name in names if name not in met))


@dataclass(frozen=True)
class Run:
    folder: Path
    manifest: Manifest
    config: Config

    @classmethod
    def open(cls, folder: str | Path, overrides: Sequence[str] = ()) -> Run:
        folder = Path(folder).expanduser()
        if not (folder / MANIFEST).is_file():
            raise InputError(
                f"{folder} is not a finished run: it has no {MANIFEST}. Give the output_dir of `higpt train`."
            )
        try:
            manifest = Manifest.model_validate_json(read_text(folder / MANIFEST))
        except ValidationError as error:
            cause = error.errors()[0]["msg"]
            raise InputError(
                f"{folder / MANIFEST} is damaged or from a newer higpt-kit ({cause}). Restore it, or upgrade."
            ) from None
        if manifest.format > FORMAT:
            raise InputError(
                f"{folder} has format {manifest.format}, from higpt-kit {manifest.version}. Upgrade to open it."
            )
        config = load_config(folder / CONFIG, overrides)
        for name in (override.partition("=")[0] for override in overrides):
            if not any(f"{name}.".startswith(f"{allowed}.") for allowed in _CHANGEABLE):
                raise InputError(
                    f"{name} was fixed when {folder} was trained. These can change: {', '.join(_CHANGEABLE)}."
                )
        return cls(folder, manifest, config)

    def is_own_graph(self, graph: str | Path, relations: str | Path | None) -> bool:
        """Whether these are the graph and the table of training: in the same place, or the same files elsewhere."""
        trained = load_config(self.folder / CONFIG, [])  # without overrides; its paths are absolute
        folder = locate(graph).resolve()
        if trained.graph == (folder.name if is_bundled(folder) else str(folder)) and (
            table_path(folder, relations).resolve() == table_path(folder, trained.relations).resolve()
        ):
            return True
        return graph_digest(graph, relations) == self.manifest.graph_digest
