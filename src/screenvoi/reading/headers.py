"""What a column's header says about it.

A header is `plain` only when every word of it is known, so an unfamiliar word never makes the
reader sure of a factor or of the yield: it leaves the question to the data.
"""

import re
from dataclasses import dataclass
from functools import cached_property

from screenvoi.reading.text import fold, unit_named, without_unit
from screenvoi.reading.units import TEMPERATURES, header_unit


def _words(text: str) -> re.Pattern[str]:
    return re.compile(f"(?:{'|'.join(text.split())})s?")


_REAGENT = _words(
    r"\w*ligand[oe]? lig \w*catalyst \w*cat catalyseur katalysator base \w*solvent solv solvant "
    r"l[öo]sungsmittel lösemittel \w*additive? additif reagent reagenz activator promoter oxidant "
    r"reductant initiator \w*sensiti[sz]er precursor metal pd ni cu ir ru rh salt acid buffer "
    r"electrolyte electrode anode cathode enzyme cofactor phosphine az[ao]dicarboxylate surfactant "
    r"\w*source atmosphere gas light lamp led water oxidi[sz]er agent mediator scavenger support "
    r"配体 碱 溶剂 催化剂 添加剂"
)
_DOSE = _words(
    r"eq equiv\w* äquiv\w* loading load conc\w* konz\w* molarity stoich\w* mol amount dose charge "
    r"浓度 当量"
)
_SETTING = _words(
    r"t temp\w* heat\w* time zeit temps duration residence res tr tau pressure druck ph volume vol "
    r"flow\w* rate stir\w* speed wavelength power intensity current voltage potential ratio "
    r"fraction scale dilution degassed degas\w* addition 温度 时间 压力"
)
_SUBSTRATE = _words(
    r"substra\w* edukt startingmat starting sm reactant electrophile nucleophile partner scaffold "
    r"aryl ar[xb]? r halide bromide chloride iodide amine aniline boronic boronate carboxylic "
    r"alcohol aldehyde ketone alkene olefin alkyne \w*arene compound monomer informer core 底物"
)
_FILLER = _words(
    r"pair system name smiles inchi\w* cas index id no nr number code type reaction "
    r"rxn set point setpoint of in co pre photo coupling reducing "
    r"actual logged percent deg used material total"
)
_YIELD = _words(r"yield yld ay ausbeute rendement rendimi?ento resa выход 产率 收率 収率")
_PRODUCT = _words(r"product prod pdt produkt produit")
_YIELD_DETAIL = _words(
    r"% percent\w* pct fraction assay isolated isol? crude corrected corr calibrated mean average "
    r"avg q?nmr [hf] gc fid [hu]?plc lc ms lcms uv cad sfc area lcap desired final total overall "
    r"measured observed solution reaction chemical of by in the [a-z]{1,2}"
)
_IMPURITY = _words(
    r"by\W?product side\w* impurit\w* imp dimer\w* homo\w+ des\w*halo\w* \w*dehalo\w* "
    r"nebenprodukt\w*"
)
_LEFT_OVER = _words(r"remaining recovered residual unreacted waste loss lost")
_COST = _words(r"cost price pmi [$€£]")
_RATE = _words(r"ton tof turnover sty throughput productivity")
_NEVER_A_YIELD = (_IMPURITY, _LEFT_OVER, _COST, _RATE)
_AMOUNT_OF_PRODUCT = _words(r"conv\w* umsatz 转化率 area\w* lcap")
_METHOD = _words(r"q?nmr gc fid [hu]?plc lc lcms ms uv cad sfc")
_EXCESS = {"ee": "ee", "er": "ee", "de": "de", "dr": "de"}
_BRACKETED = re.compile(r"(.*?)[ _]*[(\[]([^()\[\]]+)[)\]]")
_OTHER_RESULT = _words(
    r"conv\w* umsatz 转化率 area\w* lcap purity selectivity ee er de dr rr balance "
    r"recovery retention peak signal response result outcome score"
)
_NOTE = _words(
    r"note comment remark observation appearance colou?r description bemerkung\w* "
    r"kommentar\w* 备注"
)
_BOOKKEEPING = re.compile(
    r"(.* )?(date|datum|timestamp|file|barcode|operator|analyst|chemist|user|project|notebook|eln)"
    r"|((entry|index|row|col|column|well|vial|plate|location|position|run|round|order|rep|replicate"
    r"|repeat|sample|exp|experiment|reaction|rxn|batch|lot|std|trial|day|block|序号|编号) ?)?"
    r"(id|no|nr|number|#|name|order)?|type|priority|status|unnamed.*"
)


@dataclass(frozen=True)
class Header:
    text: str

    @cached_property
    def words(self) -> list[str]:
        whole = fold(self.text)
        if not _REAGENT.fullmatch(whole) and not _SETTING.fullmatch(whole):
            whole = fold(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", self.text))
        return re.findall(r"[^\W\d_]+|[%$€£#]", whole.replace("by-product", "byproduct"))

    @cached_property
    def unit(self) -> str:
        return header_unit(self.text)

    def _has(self, *kinds: re.Pattern[str]) -> bool:
        return any(kind.fullmatch(word) for word in self.words for kind in kinds)

    @cached_property
    def unfamiliar_words(self) -> list[str]:
        """As a setting's. Units and single letters, as in `Solvent B`, are familiar."""
        kinds = (_REAGENT, _DOSE, _SETTING, _SUBSTRATE, _FILLER)
        others = [word for word in self.words if not any(kind.fullmatch(word) for kind in kinds)]
        return [word for word in others if len(word) > 1 and not unit_named(word)]

    @cached_property
    def is_plain_setting(self) -> bool:
        if self.words in (["sm", "%"], ["starting", "material", "%"]):  # what is left of it
            return False
        return not self.unfamiliar_words and (self.names_a_setting or self.names_a_substrate)

    @property
    def names_a_setting(self) -> bool:
        return self._has(_REAGENT, _DOSE, _SETTING) or self.unit in (*TEMPERATURES, "bar", "psi")

    @property
    def names_a_reagent(self) -> bool:
        return self._has(_REAGENT)

    @property
    def names_a_dose(self) -> bool:
        return self._has(_DOSE) or self.unit in ("equiv", "mol%", "M", "mM")

    @property
    def names_an_amount(self) -> bool:
        counted = self.words[:2] in (["no", "of"], ["number", "of"])
        return self._has(_DOSE, _SETTING) or bool(self.unit) or counted

    @property
    def names_a_substrate(self) -> bool:
        reagents = [word for word in self.words if _REAGENT.fullmatch(word) and word != "acid"]
        return self._has(_SUBSTRATE) and not reagents

    @property
    def is_temperature(self) -> bool:
        named = self.words == ["t"] or any(word.startswith(("temp", "温度")) for word in self.words)
        return self.unit in TEMPERATURES or (named and not self.unit)

    @property
    def names_a_yield(self) -> bool:
        return self._has(_YIELD)

    @property
    def names_the_product(self) -> bool:
        return self._has(_PRODUCT)

    @cached_property
    def is_plain_yield(self) -> bool:
        """`Assay yield (%)` or `product_1_area%`, but not `Dimer yield` or `Product`."""
        in_percent = "%" in self.words or "lcap" in self.words
        known = (
            any(kind.fullmatch(word) for kind in (_YIELD, _PRODUCT, _YIELD_DETAIL))
            and word not in ("sm", "sd", "se", "bp", "sp", "is", "ee", "de", "er", "dr")
            for word in self.words
        )
        named = self.names_a_yield or (self.names_the_product and in_percent)
        return named and all(known) and not self.is_never_a_yield

    @property
    def is_never_a_yield(self) -> bool:
        return self._has(*_NEVER_A_YIELD) or self.has_no_top

    @cached_property
    def has_no_top(self) -> bool:
        """A cost, a rate, a ratio or an amount."""
        if "%" in self.words or self.excess or (self.names_a_yield and self._has(_METHOD)):
            return False
        ratio = re.search(r"\bratio\b|\w ?/ ?(?!percent)[^\W\d]", fold(self.text).replace("_", " "))
        per_unit = "/" in self.written_unit
        named = self._has(_COST, _RATE) or bool(self.unit)
        return named or bool(ratio and (per_unit or not self.names_a_yield))

    @property
    def names_something_unwanted(self) -> bool:
        return self._has(_IMPURITY, _LEFT_OVER, _COST)

    @property
    def says_which_way_is_good(self) -> bool:
        """`Pd (ppm)` and `Titre (g/L)` do not."""
        to_a_standard = bool({"is", "istd", "std", "standard"} & set(self.words))
        wanted = self.excess or self._has(_RATE, _YIELD, _PRODUCT) or to_a_standard
        return bool(wanted) or self.names_something_unwanted

    @property
    def names_an_impurity(self) -> bool:
        return self._has(_IMPURITY)

    @property
    def measures_product(self) -> bool:
        return self._has(_YIELD, _AMOUNT_OF_PRODUCT) and not self.is_never_a_yield

    @cached_property
    def excess(self) -> str:
        """`ee` or `de`, if it names one of those or their ratio."""
        words = Header(self.text.replace(".", "")).words
        # Neither `taux de conversion` nor `de-Boc` is one.
        is_a_word = "de" in words[1:-1] or re.search(r"\bde-[a-z]", fold(self.text))
        if self.names_a_yield or self.names_an_impurity or is_a_word:
            return ""
        spelt_out = "ee" if words[:1] == ["enantiomeric"] else ""
        return next((_EXCESS[word] for word in words if word in _EXCESS), spelt_out)

    @property
    def names_a_ratio_of_hands(self) -> bool:
        return fold(self.subject).replace(".", "") in ("er", "dr")

    @property
    def written_unit(self) -> str:
        """As the header has it, whether or not it is a known one."""
        found = _BRACKETED.fullmatch(self.text.strip())
        return found[2].strip() if found else self.unit

    @property
    def subject(self) -> str:
        """What it names, for the middle of a sentence."""
        found = _BRACKETED.fullmatch(self.text.strip())
        text = (found[1] if found and found[1] else self.text).replace("_", " ").strip("%/ ")
        if self.unit and not found:
            text = text[: len(without_unit(self.text))]
        return text[0].lower() + text[1:] if re.match("[A-Z][a-z]{2}", text) else text or self.text

    @property
    def names_a_result(self) -> bool:
        return self._has(_YIELD, _PRODUCT, *_NEVER_A_YIELD, _OTHER_RESULT)

    @property
    def names_a_note(self) -> bool:
        return self._has(_NOTE) and not self._has(re.compile("light|led|lamp"))

    @property
    def is_bookkeeping(self) -> bool:
        return bool(_BOOKKEEPING.fullmatch(" ".join(self.words)))

    @property
    def names_a_number(self) -> bool:
        """As in `Ligand no.`"""
        return bool({"id", "no", "nr", "number", "code", "#"} & set(self.words))
