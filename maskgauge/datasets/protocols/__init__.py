"""Protocols: a challenge's scoring, as a TOML file over the options of `maskgauge.score`.

A file's options are sound. Each of its ``quirks`` lays more options over them, and the official
numbers come with all of those. So what a quirk is worth is seen by leaving it out.
"""

import os
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Any

from maskgauge.core.agreement import TOLERANCES, agree
from maskgauge.core.errors import InputError, unknown
from maskgauge.datasets.labels import parse_labels
from maskgauge.datasets.options import OPTIONS, Options
from maskgauge.datasets.records import Effect, LabelScore
from maskgauge.datasets.results import Scores
from maskgauge.datasets.statistics.averaging import method_means

_FOLDER = Path(__file__).parent
_ABOUT = ("title", "source", "commit")
# What a quirk may set: all that leaves the files' labels as they are.
_QUIRKS = (
    *("conventions", "convention_of", "spacing", "unit", "tolerance", "lesions", "per_label"),
    *("empty", "when", "precision", "average"),
)
# A protocol decides these even where it leaves them at their defaults.
_DECIDED = {*_QUIRKS, "metrics", "merged", "instances"} - {"spacing", "unit"}


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """A protocol's file. Each of `quirks` holds its options, and what it ``says``."""

    name: str
    title: str
    source: str
    commit: str
    options: dict[str, Any]
    quirks: dict[str, dict[str, Any]]

    @staticmethod
    def load(given: str | os.PathLike[str]) -> "Protocol":
        """Read a built-in protocol by its name, or a ``.toml`` file."""
        path, built_in = Path(given), {file.stem: file for file in _FOLDER.glob("*.toml")}
        if path.suffix.lower() != ".toml":
            if str(given).lower() not in built_in:
                raise unknown("protocol", str(given), sorted(built_in))
            path = built_in[str(given).lower()]
        try:
            content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            about = {key: str(content.pop(key, "")) for key in _ABOUT}
            quirks = content.pop("quirks", {})
            _check_keys(content, [*OPTIONS, *_ABOUT, "quirks"])
            if not content:
                raise InputError('it sets no option, such as metrics = ["dice"]')
            for name, quirk in quirks.items():
                _check_keys(quirk, [*_QUIRKS, "says"])
                quirk.setdefault("says", f"It has the quirk {name}")
            if str(content.get("labels")).lower().endswith(".json"):
                content["labels"] = path.parent / content["labels"]
            protocol = Protocol(name=path.stem, **about, options=content, quirks=quirks)
            protocol.checked({})
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise InputError(f"{path}: it is not TOML in UTF-8 ({error})") from error
        except (TypeError, AttributeError, ValueError) as error:
            raise InputError(f"{path}: a value has the wrong type ({error})") from error
        return protocol

    def checked(self, given: Mapping[str, Any]) -> tuple[Options, dict[str, Options]]:
        """Return the official options, and those without each quirk. `given` are the user's."""
        given, official = dict(given), self._layered({})
        chosen = self._chosen(given, official)
        for key in given.keys() & {*official, *_DECIDED}:
            if key in official and str(given[key]) == str(official[key]):
                continue
            raise InputError(
                f"--{key.replace('_', '-')} conflicts with the protocol {self.name}, which decides "
                "it: leave one out, or write a protocol of your own"
            )

        def options(without: str = "") -> Options:
            own = Options.of(self._layered(given, without))
            kept = {
                label: values for label, values in own.settings.labels.items() if label in chosen
            }
            if not chosen:
                return own
            # The official ranking is over all the labels.
            analysis = replace(own.analysis, weights={}, tie_break="")
            return replace(
                own,
                settings=replace(own.settings, labels=kept, unscored=sorted(own.settings.named)),
                analysis=analysis,
            )

        if self.quirks and len(options().settings.conventions) > 1 and "adapters" not in given:
            raise InputError("a protocol with quirks needs one convention, in `conventions`")
        return options(), {name: options(name) for name in self.quirks}

    def _chosen(self, given: dict[str, Any], official: Mapping[str, Any]) -> list[str]:
        """Take out ``labels`` that only choose among the protocol's own."""
        if "labels" not in given or "labels" not in official:
            return []
        asked, own = parse_labels(given["labels"]), parse_labels(official["labels"]).unions
        for name in asked.organs:
            if name not in own:
                raise unknown(f"label of {self.name}", name, own)
        if any(own.get(name) != values for name, values in asked.unions.items()):
            return []
        del given["labels"]
        return [*asked.organs, *asked.unions]

    def _layered(self, given: Mapping[str, Any], without: str = "") -> dict[str, Any]:
        layers = [quirk for name, quirk in self.quirks.items() if name != without]
        options = reduce(_merged, [*layers, given], self.options)
        return {key: value for key, value in options.items() if key != "says"}

    def finished(self, scores: Scores, variants: Mapping[str, Options]) -> Scores:
        """Return official scores, with this protocol's name and what each quirk did."""
        if "labels" in self.options:
            _check_labels(scores, self.name)
        effects = [
            effect
            for quirk, options in variants.items()
            for effect in _effects(quirk, scores, options)
        ]
        about = {key: getattr(self, key) for key in ("name", *_ABOUT)}
        says = {name: str(quirk["says"]) for name, quirk in self.quirks.items()}
        return replace(scores, protocol=about | {"quirks": says}, effects=effects)


def protocols() -> list[Protocol]:
    """Return the built-in protocols."""
    return [Protocol.load(path) for path in sorted(_FOLDER.glob("*.toml"))]


def _check_keys(table: Mapping[str, Any], known: Sequence[str]) -> None:
    for key in table.keys() - {*known}:
        raise unknown("key", key, known)


def _merged(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """Lay one table over another. Tables inside them are merged too."""
    both = (key for key in over if isinstance(over[key], dict) and isinstance(under.get(key), dict))
    return {**under, **over} | {key: _merged(under[key], over[key]) for key in both}


def _check_labels(scores: Scores, name: str) -> None:
    """Refuse data that is numbered for another challenge."""
    present, settings = {v for pair in scores.pairs for v in pair.present}, scores.settings
    strangers = sorted(present - settings.named)
    for label, values in settings.labels.items():
        lacking = sorted({*values} - present)
        if lacking == values or (lacking and strangers):
            remedy = (
                f"The files have {strangers[0]}: if that is the same class, pass --map "
                f"{strangers[0]}={lacking[0]}, or else --map {strangers[0]}=0"
                if strangers
                else "To score the other labels, name them with --labels"
            )
            raise InputError(
                f"no file has the value {lacking[0]}, which the label {label} of {name} needs. "
                + remedy
            )


def _effects(quirk: str, official: Scores, options: Options) -> Iterator[Effect]:
    def without(score: LabelScore) -> LabelScore:
        own = score.without.get(quirk)
        return (
            score.replace(values=dict.fromkeys(options.settings.conventions, own)) if own else score
        )

    pairs = [
        pair.replace(labels={label: without(one) for label, one in pair.labels.items()})
        for pair in official.pairs
    ]
    sound = options.applied(replace(official, pairs=pairs))
    for metric in official.settings.metrics:
        ours, others = (method_means(one, metric) for one in (official, sound))
        for method, means in ours.items():
            values = {"official": means.overall, "sound": others[method].overall}
            if not agree(means.overall, others[method].overall, TOLERANCES["float64"]):
                yield Effect(quirk=quirk, method=method, metric=metric, **values)
