"""The descriptions of runs and versions in MLflow, in Markdown."""

import json
import shlex
from collections.abc import Iterable, Mapping
from typing import NamedTuple
from urllib.parse import quote

from aspectune.search.results.headline import model_lines
from aspectune.search.results.markdown import bullets, escaped, sentence
from aspectune.search.results.summary import Best
from aspectune.search.results.verdict import verdict_on_search


class RunLink(NamedTuple):
    experiment_id: str
    run_id: str

    def __str__(self) -> str:
        return f"#/experiments/{self.experiment_id}/runs/{self.run_id}"


class Version(NamedTuple):
    name: str
    number: int
    model: str = ""  # the name of its folder in the sweep


def of_sweep(best: Best, sweep: RunLink, versions: Iterable[Version]) -> str:
    places = [f"[The model]({sweep}/artifacts/model) is `runs:/{sweep.run_id}/model`."]
    for name, number, model in versions:
        address = f"#/models/{quote(name, safe='')}/versions/{number}"
        is_the_model = best.delivered_model is not None and best.delivered_model.name == model
        which = "it" if is_the_model else f"another model of this sweep, {escaped(model)},"
        places.append(f"The registry has {which} as [version {number} of {escaped(name)}]({address}).")
    on_search = " ".join(map(sentence, verdict_on_search(best)))
    paragraphs = [bullets(model_lines(best)), " ".join(places), on_search and f"**The search.** {on_search}"]
    return "\n\n".join(filter(None, paragraphs))


def of_winner(best: Best, sweep: RunLink) -> str:
    model = f"{sweep}/artifacts/model"
    if best.final:
        has_its_config = best.final.params == best.params
        role = "has the config of" if has_its_config else "has won the search, but is not"
        return f"Trial {best.trial} {role} [the final model]({model}). [Its sweep]({sweep}) has that model's scores."
    sentences = [f"Trial {best.trial} has won [its sweep]({sweep}), which holds [its model]({model})."]
    if best.confirmed:
        sentences.append(f"That is its best rerun, with the seed {best.seed}.")
    tests = (f"{metrics[best.objective]:.3f} on {escaped(name)}" for name, metrics in best.test.items())
    sentences.append(f"The model's {best.objective} is {', '.join([f'{best.score:.3f} on dev', *tests])}.")
    return " ".join(sentences)


def of_origin(sweep_name: str, sweep: RunLink, members: Mapping[int, RunLink]) -> str:
    """Of a final model. `members` is by trial."""
    links = ", ".join(f"[{number}]({run})" for number, run in members.items())
    return f"It comes from [the sweep {escaped(sweep_name)}]({sweep}), and holds the weights of these runs: {links}."


def of_request(version: Version, example: Mapping[str, str]) -> str:
    """How to ask a registered model."""
    uri = shlex.quote(f"models:/{version.name}/{version.number}")
    body = shlex.quote(json.dumps({"dataframe_records": [example]}))
    commands = [
        f"mlflow models serve --model-uri {uri} --env-manager local --port 5001",
        f"curl 127.0.0.1:5001/invocations -H 'Content-Type: application/json' -d {body}",
    ]
    code = "\n".join(f"    {line}" for command in commands for line in command.splitlines())  # so no name ends it
    as_list = "" if "aspects" in example else ", or a list of texts"
    return f"It takes a table with these columns{as_list}:\n\n{code}"
