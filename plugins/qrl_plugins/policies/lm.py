"""The language model policy, which hands its work to the recipe's trainer and sampler."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from qrl.api import (
    Candidate,
    Complete,
    Cost,
    Event,
    FormatError,
    Generator,
    Language,
    Policy,
    Prompt,
    Record,
    Rewrite,
    RewriteFn,
    RlJob,
    Sampling,
    SftJob,
    SideContext,
    SideName,
    StageJob,
    StartJob,
    Truncated,
    UserError,
    Workload,
    blaming,
    derive_seed,
    digest,
    suggest,
)

PROMPTS_CHECKED = 256
TOKENS_PER_SUGGESTION = 12


class LanguageModel(Policy):
    """A causal language model writes each rewrite token by token."""

    name = "lm"

    @classmethod
    def side_defaults(cls, side: SideName, generator: type[Generator]) -> Mapping[str, Any]:
        return {"warm_start": {"type": generator.warm_starts.get(side, "none")}}

    def default_suggesters(
        self, side: SideName, generator: Generator, language: Language, judged: bool
    ) -> Sequence[Any]:
        if side == "query" and language.feedback_suggester:
            return [{"type": language.feedback_suggester, **generator.suggester_options()}]
        return ()

    def reads_suggestions(self, generator: Generator) -> bool:
        return generator.feedback > 0 or generator.has_rule

    def check_inputs(self, side: SideName, generator: Generator, inputs: Sequence[Record]) -> None:
        fields = {"text", *(name for record in inputs for name in record.fields)}
        if generator.feedback:
            fields.add("feedback")
        for name in re.findall(r"\{(\w+)\}", generator.prompt or ""):
            if name not in fields:
                raise UserError(f"sides.{side}.generator.prompt: no field '{name}'; {suggest(name, fields)}")

    def start(self, job: StartJob) -> None:
        job.side.trainer.fit(_without_long_targets(job, _sft_job(job)))

    def train(self, job: StageJob) -> None:
        job.side.trainer.train(_rl_job(job))

    def plan(self, job: StartJob | StageJob) -> str | None:
        return job.side.trainer.plan(_sft_job(job) if isinstance(job, StartJob) else _rl_job(job))

    @contextmanager
    def load(self, side: SideContext, model: str, sampling: Sampling) -> Iterator[RewriteFn]:
        side.sampler.require_installed()
        complete = side.sampler.open(model, side.generator, sampling)
        try:
            yield partial(_rewrite, side, complete)
        finally:
            side.sampler.close(complete)

    def estimate(self, side: SideContext, workload: Workload) -> Cost:
        """The time assumes that completions reach half their limit, and that half the sampled tokens are trained on."""
        inputs, training = workload.inputs, side.training
        prompts = _prompts(side, inputs[:: len(inputs) // PROMPTS_CHECKED + 1])
        estimate = side.trainer.estimate(workload.model, prompts, side.generator, training)
        prompt = estimate.prompt_tokens + TOKENS_PER_SUGGESTION * side.generator.feedback
        completion = side.generator.max_new_tokens / 2
        warm_start = 3 * side.warm_start.epochs * workload.warm_start_inputs * (prompt + completion)
        rewriting = (workload.rounds + 1) * len(inputs) * (prompt + completion)
        rl = 2.5 * workload.rounds * workload.steps * training.batch_size * (prompt + training.group_size * completion)
        return Cost(
            seconds=(warm_start + rewriting + rl) / estimate.tokens_per_second,
            memory=estimate.memory,
            available_memory=estimate.available_memory,
            model_bytes=estimate.model_bytes,
            checkpoint_bytes=estimate.checkpoint_bytes,
            hardware=estimate.hardware,
            advice=estimate.advice,
        )

    def input_hashes(self, side: SideContext, records: Sequence[Record], sampling: Sampling) -> list[str]:
        """Hash each prompt. Defaults are left out, so that an option added in a later release changes no hash.

        A generator that comes from a file or reads one is hashed without those paths, since the files may move.
        """
        generator = side.generator
        has_files = generator.reference or generator.paths()
        options = generator.fingerprint() if has_files else generator.model_dump_json(exclude_defaults=True)
        shared = digest([side.seed, options, sampling.model_dump_json(exclude_defaults=True)])
        return [digest([shared, prompt.messages()])[:12] for prompt in _prompts(side, records)]

    def guided(self, side: SideContext, inputs: Sequence[Record], score: object) -> RewriteFn | None:
        """The generator's rule, or else every suggestion that the prompt shows."""
        if side.generator.has_rule:
            return side.by_rule
        if not side.generator.feedback:
            return None
        return lambda records: [
            side.language.join([candidate.text for candidate in best]) for best in side.best_candidates(records)
        ]

    def prompt(self, side: SideContext, record: Record) -> Prompt | None:
        return _prompts(side, [record])[0]


def _prompts(side: SideContext, records: Sequence[Record]) -> list[Prompt]:
    """Each input's prompt, with its suggestions in the `feedback` field if the generator shows any."""
    if side.generator.feedback:
        records = [
            replace(record, fields={**record.fields, "feedback": "\n".join(map(_feedback_line, best))})
            for record, best in zip(records, side.best_candidates(records), strict=True)
        ]
    return [side.generator.render(record, side.name) for record in records]


def _feedback_line(candidate: Candidate) -> str:
    return f"{candidate.text}: {candidate.numbers['hits']:.0f}" if "hits" in candidate.numbers else candidate.text


def _whole(generator: Generator, completion: str) -> str:
    return generator.drop_unfinished(str(completion)) if isinstance(completion, Truncated) else completion


def _parse(generator: Generator, completions: Sequence[str]) -> list[Rewrite | FormatError]:
    with blaming("generator", generator.name):
        parsed = [generator.parse(_whole(generator, completion)) for completion in completions]
    return [
        replace(rewrite, completion=str(completion)) if isinstance(rewrite, FormatError) else rewrite
        for rewrite, completion in zip(parsed, completions, strict=True)
    ]


def _rewrite(side: SideContext, complete: Complete, records: Sequence[Record]) -> Iterator[Rewrite | FormatError]:
    """Generate a chunk at a time. Each input has its own seed, so that its rewrite does not depend on the others."""
    for start in range(0, len(records), side.sampler.chunk):
        chunk = records[start : start + side.sampler.chunk]
        seeds = [derive_seed(side.seed, record.id) for record in chunk]
        yield from _parse(side.generator, complete(_prompts(side, chunk), seeds))


def _shared_fields(job: StartJob | StageJob) -> dict[str, Any]:
    fields = {name: getattr(job, name) for name in ("model", "out", "checkpoint", "seed", "report")}
    return fields | {"lengths": job.side.generator}


def _without_long_targets(job: StartJob, sft: SftJob) -> SftJob:
    """Leave out the targets that the model would be cut off in writing, since they would teach it to overrun.

    `sft` has an example for each input of each of the job's lessons, in order.
    """
    from qrl.rl import Chat

    if not sft.epochs:
        return sft
    remaining, examples = iter(sft.examples), []
    for side, records, _ in job.lessons:
        chat, limit = Chat(job.model, side.generator), side.generator.max_new_tokens
        kept = [example for example in islice(remaining, len(records)) if len(chat.encode_target(*example)) <= limit]
        if len(kept) < len(records):
            count = f"{len(records) - len(kept)} of {len(records)} {side.name} warm-start targets"
            job.report(Event("note", text=f"{count} are longer than max_new_tokens ({limit}), and are left out."))
        examples += kept
    return replace(sft, examples=examples)


def _sft_job(job: StartJob) -> SftJob:
    examples = [
        (prompt, side.generator.write(targets[record.id]))
        for side, records, targets in job.lessons
        for record, prompt in zip(records, _prompts(side, records), strict=True)
    ]
    settings = job.side.warm_start
    return SftJob(
        **_shared_fields(job),
        examples=examples,
        epochs=settings.epochs,
        batch_size=settings.batch_size,
        learning_rate=settings.learning_rate,
        lora=job.side.training.lora,
    )


def _rl_job(job: StageJob) -> RlJob:
    side, generator, ids = job.side, job.side.generator, [record.id for record in job.inputs]
    return RlJob(
        **_shared_fields(job),
        prompts=dict(zip(ids, _prompts(side, job.inputs), strict=True)),
        weights={record.id: record.weight for record in job.inputs},
        training=job.training,
        sampling=job.sampling,
        score=lambda pairs: job.score(
            list(zip((key for key, _ in pairs), _parse(generator, [text for _, text in pairs]), strict=True))
        ),
        validate=(lambda complete: job.validate(partial(_rewrite, side, complete))) if job.validation_inputs else None,
        validation_prompts=_prompts(side, job.validation_inputs),
        extendable=job.extendable,
        record=lambda step, pairs, outcomes: job.record(
            step, [(key, _whole(generator, text)) for key, text in pairs], outcomes
        ),
    )
