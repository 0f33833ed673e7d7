"""Invented files in the form of PubMed's baseline, with the elements, layout and sizes of recent records."""

import gzip
import random
from collections.abc import Iterable
from itertools import accumulate
from pathlib import Path

HEAD = (
    '<?xml version="1.0" encoding="utf-8"?>\n<!DOCTYPE PubmedArticleSet PUBLIC "-//NLM//DTD PubMedArticle, 1st January'
    ' 2025//EN" "https://dtd.nlm.nih.gov/ncbi/pubmed/out/pubmed_250101.dtd">\n<PubmedArticleSet>\n'
)
COMMON = "the of and in to a with for was were is that by on as from patients study we at this or are be"
SYLLABLES = [first + last for first in [*"bcdfglmnprstv", "ch", "th", "st"] for last in [*"aeiou", "er", "in", "al"]]
QUALIFIERS = ["drug therapy", "genetics", "metabolism", "pathology", "diagnosis", "prevention &amp; control", "surgery"]
TYPES = ["Review", "Randomized Controlled Trial", "Case Reports", "Research Support, Non-U.S. Gov't"]
SECTIONS = ["BACKGROUND", "METHODS", "RESULTS", "CONCLUSIONS"]
MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
ORNAMENTS = ["(p &lt; 0.05)", "CO<sub>2</sub>", "<i>in vivo</i>", "TNF-\u03b1", "12.5\u2009\u00b1\u20093.1", "95% CI,"]


def tag(name: str, *content: object, **attributes: object) -> str:
    """An element with text, or with other elements on their own indented lines."""
    start = "".join([name, *(f' {key}="{value}"' for key, value in attributes.items())])
    inner = "".join(map(str, content))
    if inner.endswith("\n"):
        inner = "\n  " + inner[:-1].replace("\n", "\n  ") + "\n"
    return f"<{start}>{inner}</{name}>\n" if inner else ""


class Inventor:
    """Words, names and headings follow Zipf's law, so that an index has about as many terms as real text gives."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(0)
        invented = ("".join(self.random.choices(SYLLABLES, k=self.random.randint(2, 4))) for _ in range(300_000))
        self.vocabulary = [*COMMON.split(), *invented]
        self.weights = list(accumulate(1 / (rank + 2) ** 1.1 for rank in range(len(self.vocabulary))))
        self.headings = [self.words(1, 3).title() for _ in range(30_000)]
        self.random.seed(seed)

    def words(self, least: int, most: int) -> str:
        count = self.random.randint(least, most)
        return " ".join(self.random.choices(self.vocabulary, cum_weights=self.weights, k=count))

    def some(self, share: float, least: int, most: int) -> range:
        """A list that this share of records has."""
        return range(self.random.randint(least, most) if self.random.random() < share else 0)

    def heading(self) -> str:
        return self.headings[int(len(self.headings) ** self.random.random()) - 1]

    def date(self, name: str, year: int, **attributes: str) -> str:
        month, day = self.random.randint(1, 12), self.random.randint(1, 28)
        return tag(name, tag("Year", year), tag("Month", f"{month:02}"), tag("Day", f"{day:02}"), **attributes)

    def section(self, label: str) -> str:
        text = " ".join(f"{self.words(14, 30).capitalize()}." for _ in range(self.random.randint(2, 3)))
        ornament = f" {self.random.choice(ORNAMENTS)} {self.words(3, 9)}." if self.random.random() < 0.3 else ""
        return tag("AbstractText", text, ornament, Label=label, NlmCategory=label)

    def author(self, places: list[str]) -> str:
        last, *given = (word.title() for word in self.random.choices(self.vocabulary, k=self.random.randint(2, 3)))
        names = tag("LastName", last), tag("ForeName", " ".join(given)), tag("Initials", *(name[0] for name in given))
        place = tag("AffiliationInfo", tag("Affiliation", self.random.choice(places)))
        return tag("Author", *names, place, ValidYN="Y")

    def mesh_heading(self) -> str:
        names = [("DescriptorName", self.heading())]
        names += [("QualifierName", self.random.choice(QUALIFIERS)) for _ in self.some(0.45, 1, 2)]
        parts = (tag(*name, UI="D001249", MajorTopicYN=self.random.choice("NNNY")) for name in names)
        return tag("MeshHeading", *parts)

    def reference(self) -> str:
        pmid = self.random.randrange(10**7, 3 * 10**7)
        ids = tag("ArticleId", f"10.1000/j.{pmid}", IdType="doi"), tag("ArticleId", pmid, IdType="pubmed")
        return tag("Reference", tag("Citation", self.words(12, 24), ". 2009;12:34-56."), tag("ArticleIdList", *ids))

    def article(self, pmid: int) -> str:
        year, doi, title = self.random.randint(1995, 2025), f"10.1000/j.{pmid}", self.heading()
        published = tag("PubDate", tag("Year", year), tag("Month", self.random.choice(MONTHS)))
        issue = tag("JournalIssue", tag("Volume", 12), tag("Issue", 3), published, CitedMedium="Internet")
        places = [f"Department of {self.words(8, 16).title()}." for _ in range(self.random.randint(1, 4))]
        grants = (
            tag("Grant", tag("GrantID", f"R01 CA{pmid % 10**6}"), tag("Agency", "NCI NIH HHS"), tag("Country", "USA"))
            for _ in self.some(0.2, 1, 4)
        )
        types = ["Journal Article", *(self.random.choice(TYPES) for _ in self.some(0.6, 1, 2))]
        article = tag(
            "Article",
            tag("Journal", tag("ISSN", "1234-5678"), issue, tag("Title", title), tag("ISOAbbreviation", title)),
            tag("ArticleTitle", self.words(8, 20).capitalize(), "."),
            tag("Pagination", tag("StartPage", 34), tag("EndPage", 56), tag("MedlinePgn", "34-56")),
            tag("ELocationID", doi, EIdType="doi", ValidYN="Y"),
            tag("Abstract", *(self.section(SECTIONS[n]) for n in self.some(0.85, 3, 4))),
            tag("AuthorList", *(self.author(places) for _ in self.some(1, 1, 11)), CompleteYN="Y"),
            tag("Language", "eng"),
            tag("GrantList", *grants, CompleteYN="Y"),
            tag("PublicationTypeList", *(tag("PublicationType", name, UI="D016428") for name in types)),
            self.date("ArticleDate", year, DateType="Electronic"),
            PubModel="Print-Electronic",
        )
        chemicals = (
            tag("Chemical", tag("RegistryNumber", 0), tag("NameOfSubstance", self.heading(), UI="D000305"))
            for _ in self.some(0.45, 1, 6)
        )
        citation = tag(
            "MedlineCitation",
            tag("PMID", pmid, Version=1),
            self.date("DateCompleted", year),
            self.date("DateRevised", 2025),
            article,
            tag("MedlineJournalInfo", tag("Country", "England"), tag("MedlineTA", title), tag("NlmUniqueID", 101)),
            tag("ChemicalList", *chemicals),
            tag("CitationSubset", "IM"),
            tag("MeshHeadingList", *(self.mesh_heading() for _ in self.some(0.85, 6, 16))),
            tag("KeywordList", *(tag("Keyword", self.words(1, 3), MajorTopicYN="N") for _ in self.some(0.4, 3, 7))),
            Status="MEDLINE",
            Owner="NLM",
        )
        history = (self.date("PubMedPubDate", year, PubStatus=name) for name in ("received", "pubmed", "medline"))
        data = tag(
            "PubmedData",
            tag("History", *history),
            tag("PublicationStatus", "ppublish"),
            tag("ArticleIdList", tag("ArticleId", pmid, IdType="pubmed"), tag("ArticleId", doi, IdType="doi")),
            tag("ReferenceList", *(self.reference() for _ in self.some(0.4, 10, 60))),
        )
        return tag("PubmedArticle", citation, data)


def write_file(path: Path, pmids: Iterable[int], deleted: Iterable[int] = (), seed: int = 0) -> None:
    inventor = Inventor(seed)
    with gzip.open(path, "wt", encoding="utf-8", compresslevel=6) as stream:
        stream.write(HEAD)
        stream.writelines(map(inventor.article, pmids))
        stream.write(tag("DeleteCitation", *(tag("PMID", pmid, Version=1) for pmid in deleted)))
        stream.write("</PubmedArticleSet>\n")
