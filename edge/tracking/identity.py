"""What the frames of one thing say that it is, and which of its events have been given."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from edge.results import Result, Thing, Zone
from edge.tracking.events import Clock, Event, Kind, Update

MOST_ODDS = 9
"""A known frame votes with its odds, up to this: a faulty mask often makes a thing unknown, but seldom sure."""

MOST_EXCESS = 0.25
"""The most that one frame's anomaly counts above or below 1, and how far over 1 a run must be."""

_HYSTERESIS = 2  # a frame still agrees with a name while its odds are within this factor of the worst that gave it
_LOOK_ALIKE = 1.5  # times the best distance: unlabelled entries within it may be shots of one thing

Answer = Result | Thing | Zone


def name_of(answer: Answer) -> str | None:
    """The label, or the entry's name if it has none, or None if the thing is unknown."""
    return answer.label or answer.matches[0].name if answer.known else None


class Identity:
    """A track number and a weighted vote on its name. numbers: gives the track numbers.

    frames: by name, how many frames have voted for it.
    anomaly: the worst of its frames, if it is an inspected part.
    dissent: the recent answers that disagreed with the name. Each one that agrees cancels the oldest.
    """

    def __init__(self, numbers: Iterator[int]) -> None:
        self._numbers, self.number = numbers, next(numbers)
        self.has_arrived = self._was_named = False
        self.name: str | None = None
        self.anomaly: float | None = None
        self._excess = self._run = 0.0
        self.dissent: list[Answer] = []
        self.frames: defaultdict[str | None, float] = defaultdict(float)
        self._votes, self._confidences = self.frames.copy(), self.frames.copy()
        self._least: dict[str | None, float] = {}

    @property
    def confidence(self) -> float:
        """The weighted mean over the frames that voted for its name."""
        return round(1000 * self._confidences[self.name] / self.frames[self.name]) / 1000

    def vote(self, answer: Answer, weight: float = 1) -> None:
        name, confidence = name_of(answer), answer.confidence
        is_sure = answer.known and weight == 1 and confidence > 0.5
        self.frames[name] += weight
        self._votes[name] += min(confidence / max(1 - confidence, 0.001), MOST_ODDS) if is_sure else weight
        self._confidences[name] += weight * confidence
        self._least[name] = min(self._least.get(name, 1), confidence)
        if self._votes[name] > self._votes.get(self.name, 0):
            self.name = name
            self.dissent.clear()

    def judge(self, answer: Answer, steady: int, may_rename: bool = False) -> bool:
        """Count an answer, and return whether the name is steadily contradicted.

        Once it has arrived, other names get no votes unless may_rename.
        """
        if not self.frames or self._agrees(answer):
            del self.dissent[:1]
        else:
            self.dissent.append(answer)
        if may_rename or not self.has_arrived or name_of(answer) == self.name:
            self.vote(answer)
        del self.dissent[:-steady]
        return len(self.dissent) == steady

    def inspect(self, part: Thing) -> None:
        """In place of `judge`. A part is a defect while its mean anomaly is over 1, and for good once a run of frames
        has been well over (a CUSUM test). So a flaw that shows from one side is not outvoted, while the noise of many
        frames does not add up to a reject.
        """
        if part.anomaly is not None:
            self.vote(part)
            self.anomaly = max(self.anomaly or 0, part.anomaly)
            self._excess += min(max(part.anomaly - 1, -MOST_EXCESS), MOST_EXCESS)
            if self._run < 2 * MOST_EXCESS:
                self._run = max(self._run + min(part.anomaly - 1 - MOST_EXCESS, MOST_EXCESS), 0)
            self.name = "defect" if self._run >= 2 * MOST_EXCESS or self._excess > 0 else "good"

    def reconsider(self, renamed: Mapping[str, str]) -> None:
        """The gallery or the least confidence has changed, so earlier answers give no hysteresis.

        renamed: each new label by its old.
        """
        self._least.clear()
        for old in renamed.keys() & self.frames.keys():
            for totals in self.frames, self._votes, self._confidences:
                totals[renamed[old]] += totals.pop(old)
        self.name = self.name and renamed.get(self.name, self.name)

    def is_due(self, clock: Clock) -> bool:
        """Whether its name is steady, or a name has been waited for long enough."""
        return self.frames[self.name] >= (clock.patience if self.name is None else clock.steady)

    def arrive(self, update: Update) -> None:
        if not self.has_arrived:
            self.has_arrived = True
            update.events.append(self.event("arrive"))
        if self.name is not None and not self._was_named:
            self._was_named = True
            update.named.append(self.event("arrive"))

    def leave(self, update: Update) -> None:
        self.arrive(update)
        update.events.append(self.event("leave"))

    def named(self, thing: Thing) -> Thing:
        """A detection, with the number and the verdict of all its track's frames."""
        return thing._replace(
            known=self.name is not None, label=self.name, confidence=self.confidence, track=self.number
        )

    def event(self, kind: Kind, direction: str | None = None) -> Event:
        return Event(kind, self.number, self.name, self.confidence, direction, anomaly=self.anomaly)

    def replace(self, update: Update) -> None:
        """Become what the dissenting answers show. Before its arrival event, a track is relabelled in place."""
        if self.has_arrived:
            self.leave(update)
            self.number, self.has_arrived, self._was_named = next(self._numbers), False, False
        answers, self.dissent = self.dissent, []
        for totals in self.frames, self._votes, self._confidences, self._least:
            totals.clear()
        for answer in answers:
            self.vote(answer)

    def _agrees(self, answer: Answer) -> bool:
        """With hysteresis, so that a thing at the limit of known, or between look-alikes, does not come and go."""
        if name_of(answer) == self.name:
            return True
        least, now = self._least.get(self.name, 1), answer.confidence
        if self.name is None or not answer.matches or _HYSTERESIS * now * (1 - least) <= least * (1 - now):
            return False
        first = answer.matches[0]
        if first.label is not None:
            return first.label == self.name
        return any(m.name == self.name and m.distance <= _LOOK_ALIKE * first.distance for m in answer.matches)
