"""What a study file may say."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from screenvoi import limits
from screenvoi.engine.settings import ModelChoices, SamplerSettings
from screenvoi.phrases import money
from screenvoi.reading.columns import BlankMeaning
from screenvoi.reading.headers import Header
from screenvoi.reading.roles import Role
from screenvoi.reading.text import Level, fold, without_unit
from screenvoi.reading.yields import LARGEST_FRACTION, Unit, excess
from screenvoi.studies.response import Goal, Response
from screenvoi.validation import Section

Amount = Annotated[float, Field(ge=0, le=1e15)]
PositiveAmount = Annotated[float, Field(gt=0, le=1e15)]
Size = Annotated[int, Field(ge=1, le=limits.LARGEST_ROUND)]
Range = Annotated[
    list[Annotated[float, Field(allow_inf_nan=True)]], Field(min_length=2, max_length=2)
]
PER_UNIT = "per_unit"  # in the place of a level, under [costs]


class Reading(Section):
    sheet: str | None = None
    unit: Unit | None = None
    layout: str | None = None
    round: str | None = None  # a column of round numbers or dates
    block: str | None = None  # a column of days or plates that may read high or low
    blanks: dict[str, BlankMeaning] | None = None  # by factor
    only: dict[str, str] | None = None  # by column: the one level whose rows are used


class ResultsFile(Reading):
    file: str
    fixed: dict[str, Level] = {}  # factors that this file has no column for


class Measured(Section):
    """What can be said of any response."""

    response: str
    range: Range | None = None
    either_hand: bool = False
    detection_limit: PositiveAmount | None = None

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.either_hand and Header(self.response).excess == "de":
            raise ValueError(
                "`either_hand` is for an ee. The other diastereomer is no mirror image"
            )
        if self.range and not self.range[0] < self.range[1]:
            raise ValueError(f"`range` is {self.range}. Give its lower end first, as in [0, inf]")
        return self

    def _as_response(self, goal: Goal, **settings: Any) -> Response:
        return Response.named(
            self.response,
            goal,
            self.range,
            self.either_hand,
            detection_limit=self.detection_limit,
            **settings,
        )


class Objective(Measured):
    goal: Goal | None = None
    across: str | None = None
    summary: Literal["mean", "worst"] = "mean"

    @property
    def as_response(self) -> Response:
        return self._as_response(self.goal or "maximise")

    @field_validator("goal", mode="before")
    @classmethod
    def _either_spelling(cls, value: Any) -> Any:
        return value.lower().replace("ize", "ise") if isinstance(value, str) else value

    @model_validator(mode="after")
    def _nothing_is_guessed(self) -> Self:
        if not self.goal and Header(self.response).names_something_unwanted:
            raise ValueError(
                f"'{self.response}' names a cost or something unwanted. Add goal = \"minimise\", "
                'or goal = "maximise" if more of it is better'
            )
        if self.summary != "mean" and not self.across:
            raise ValueError("`summary` needs `across`, the factor to judge a condition over")
        return self


class ScreenSettings(Reading, Objective):
    file: Annotated[list[ResultsFile], Field(min_length=1)]
    candidates: str | None = None
    assay_error: Amount | None = None

    @field_validator("file", mode="before")
    @classmethod
    def _as_list(cls, value: Any) -> list[Any]:
        entries = value if isinstance(value, list) else [value]
        return [{"file": entry} if isinstance(entry, str) else entry for entry in entries]


class Steps(Section):
    start: float = Field(alias="from")
    stop: float = Field(alias="to")
    step: Annotated[float, Field(gt=0)] | None = None  # without one, the factor is continuous


class _Costs(Section):
    value_per_point_low: PositiveAmount | None = None
    value_per_point_high: PositiveAmount | None = None
    cost_per_reaction: Amount
    cost_per_round: Amount
    currency: Annotated[str, Field(max_length=8)] = "$"
    largest_round: Size | None = None


class GivenEconomics(_Costs):
    """As a study file has them: with the value of a point, what it follows from, or neither."""

    value_per_point: PositiveAmount | None = None
    amount_kg: PositiveAmount | None = None
    product_value_per_kg: PositiveAmount | None = None
    materials_cost_per_kg: PositiveAmount | None = None

    @model_validator(mode="after")
    def _one_way_to_the_value(self) -> Self:
        prices = [self.product_value_per_kg, self.materials_cost_per_kg]
        if sum(x is not None for x in (*prices, self.value_per_point)) > 1 or bool(
            self.amount_kg
        ) != any(prices):
            raise ValueError(
                "give `value_per_point`; or `amount_kg` with one of `product_value_per_kg` and "
                "`materials_cost_per_kg`; or none of these"
            )
        return self


class Economics(_Costs):
    value_per_point: PositiveAmount
    value_sum: str = ""  # how it was worked out, if it was
    value_known: bool = True  # if not, it is only a value at which to choose a round

    def estimate(self, amount: float, figures: int = 2, signed: bool = False) -> str:
        return money(amount, self.currency, figures, signed)

    def exact(self, amount: float) -> str:
        return money(amount, self.currency, None)

    def rate(self, amount: float, figures: int | None = 2) -> str:
        """For one unit of the response, which can be worth very little."""
        if 0 < amount < (10 if figures else 1):
            digits = (figures or 3) - 1 - math.floor(math.log10(amount))
            return money(0, self.currency)[:-1] + f"{amount:.{max(digits, 2)}f}"
        return money(amount, self.currency, figures)

    def net(self, amount: float, cost: float) -> str:
        """A return after that cost. Rounding must not make a loss look larger than the cost."""
        if -cost - 0.01 <= amount < -0.9 * cost:
            return money(max(-cost, float(f"{amount:.3g}")), self.currency, None, signed=True)
        return self.estimate(amount, signed=True)

    @model_validator(mode="after")
    def _range_holds_the_value(self) -> Self:
        value = self.value_per_point
        if not (self.value_per_point_low or 0) <= value <= (self.value_per_point_high or value):
            raise ValueError(f"`value_per_point`, {value:g}, must lie between its low and its high")
        return self


NO_ECONOMICS = Economics(value_per_point=1, cost_per_reaction=0, cost_per_round=0)


class RoundRules(Section):
    shared: list[str] = []  # factors that every well of a plate has in common
    wells: Size | None = None
    cost_per_plate: Amount = 0
    most_plates: Size | None = None
    sizes: Annotated[list[Size], Field(min_length=1)] | None = None
    step: Size = 1
    budget: Amount | None = None
    under_way: str | None = None
    rule: Literal["joint", "improvement", "variance"] = "joint"
    time_for_two: bool = True
    most_reagents: Size | None = None  # different ones in a round, of each factor of names
    reference_wells: Annotated[int, Field(ge=0)] = 0  # on each plate
    widen: bool | list[str] | None = None  # by default, only when nothing listed is left to run

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.wells and self.reference_wells >= self.wells:
            raise ValueError("`reference_wells` must be fewer than `wells`")
        if (
            self.shared or self.cost_per_plate or self.most_plates or self.reference_wells
        ) and not self.wells:
            raise ValueError("plates need `wells`, the number of reactions on one. Add it")
        if self.sizes and self.step > 1:
            raise ValueError("give `sizes` or `step`, not both")
        return self


class LevelCost(Section):
    per_reaction: Amount = 0
    once: Amount = 0
    plant: Amount = 0


class RequirementSettings(Measured):
    at_least: float | None = None
    at_most: float | None = None
    unit: Unit | None = None

    @property
    def as_response(self) -> Response:
        goal: Goal = "minimise" if self.at_least is None else "maximise"
        return self._as_response(goal, written_as=self.unit, is_limited=True)

    @property
    def marks(self) -> list[float]:
        return [limit for limit in (self.at_least, self.at_most) if limit is not None]

    @field_validator("at_least", "at_most", mode="before")
    @classmethod
    def _ratio_as_excess(cls, value: Any, info: ValidationInfo) -> Any:
        header = Header(info.data.get("response", ""))
        if header.excess and isinstance(value, str) and (found := excess(value)) is not None:
            return found
        if header.names_a_ratio_of_hands and value is not None:
            raise ValueError(
                f'{value} is no ratio. Write a limit on {header.text} in the form "95:5"'
            )
        return value

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if not self.marks:
            raise ValueError(f"the limit on '{self.response}' needs `at_least` or `at_most`")
        if len(self.marks) == 2 and self.marks[0] >= self.marks[1]:
            raise ValueError(f"`at_least`, {self.marks[0]:g}, must be less than `at_most`")
        is_percent = self.as_response.unit == "%" and not self.range
        if is_percent and self.at_most is None and 0 < self.marks[0] <= LARGEST_FRACTION:
            raise ValueError(f"`at_least` is {self.marks[0]:g}, but is in percent, as in 95")
        ends = self.as_response.low, self.as_response.high
        for name, limit in (("at_least", self.at_least), ("at_most", self.at_most)):
            if limit is not None and not ends[0] < limit < ends[1]:
                raise ValueError(f"`{name}`, {limit:g}, must lie inside `range`, {ends}")
        return self


class Similarity(Section):
    descriptors: str | None = None
    smiles: str | None = None
    sheet: str | None = None
    method: Literal["message-passing", "fingerprints"] = "message-passing"
    families: bool = False

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if not (self.descriptors or self.smiles or self.families):
            raise ValueError("give `descriptors`, `smiles` or `families = true`")
        return self


class Predictor(Section):
    file: str
    column: str | None = None
    sheet: str | None = None
    name: Annotated[str, Field(min_length=1, max_length=60)] | None = None


class ModelSettings(ModelChoices):
    name: str | None = None
    compare: list[str] = []
    data: dict[str, Any] = {}
    roles: dict[str, list[str]] = {}

    @property
    def columns(self) -> dict[str, str]:
        """The entries of `data` that name a column of the results file."""
        return {name: value for name, value in self.data.items() if isinstance(value, str)}


class MemoSettings(Section):
    template: str | None = None


class ColumnRole(Section):
    role: Role
    reason: str = ""


class StudyFile(Section):
    title: Annotated[str, Field(max_length=200)] | None = None
    screen: ScreenSettings = ScreenSettings(file=[ResultsFile(file="screen.csv")], response="yield")
    factors: Annotated[dict[str, Any], Field(min_length=1)]
    constants: dict[str, Level] = {}
    units: dict[str, str] = {}
    columns: dict[str, ColumnRole] = {}
    exclude: list[dict[str, Any]] = []
    economics: GivenEconomics | None = None
    round: RoundRules = RoundRules()
    costs: dict[str, dict[str, LevelCost]] = {}
    requirement: Annotated[list[RequirementSettings], Field(max_length=limits.REQUIREMENTS)] = []
    tolerance: dict[str, PositiveAmount] = {}  # by factor
    model: ModelSettings = ModelSettings()
    sampler: SamplerSettings = SamplerSettings()
    memo: MemoSettings = MemoSettings()
    families: dict[str, dict[str, list[Level]]] = {}  # by factor, then by family name
    similarity: dict[str, Similarity] = {}
    predictors: Annotated[list[Predictor], Field(max_length=limits.PREDICTORS)] = []
    precedent: dict[str, Any] = {}  # read by that command alone

    @field_validator("requirement", mode="before")
    @classmethod
    def _as_list(cls, value: Any, info: ValidationInfo) -> Any:
        """One on the objective itself takes its name and its range from [screen]."""
        screen, entries = info.data.get("screen"), [value] if isinstance(value, dict) else value
        if not (screen and isinstance(entries, list)):
            return entries
        own = screen.model_dump(include={"response", "range", "either_hand"})
        return [
            each | own
            if isinstance(each, dict) and _same_column(str(each.get("response")), screen.response)
            else each
            for each in entries
        ]


def _same_column(first: str, second: str) -> bool:
    """`yield` names `Yield (%)`, but `Area (SM)` does not name `Area (P)`."""
    return fold(first) in (fold(second), without_unit(second)) or without_unit(first) == fold(
        second
    )
