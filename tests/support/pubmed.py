"""Writing small files of PubMed's XML."""

import gzip

HEAD = '<?xml version="1.0"?><!DOCTYPE PubmedArticleSet PUBLIC "-//NLM//DTD PubMedArticle//EN" "absent.dtd">'


def article(pmid, title, date="<Year>2005</Year>", more="", citation="", data=""):
    return (
        f'<PubmedArticle><MedlineCitation><PMID Version="1">{pmid}</PMID><Article><Journal><JournalIssue>'
        f"<PubDate>{date}</PubDate></JournalIssue></Journal><ArticleTitle>{title}</ArticleTitle>"
        f"{more}</Article>{citation}</MedlineCitation>{data}</PubmedArticle>"
    )


def deletion(*pmids):
    return f"<DeleteCitation>{''.join(f'<PMID>{pmid}</PMID>' for pmid in pmids)}</DeleteCitation>"


def pubmed_file(path, *parts, head=HEAD):
    """The file is gzipped if its name says so."""
    path.parent.mkdir(parents=True, exist_ok=True)
    text = f"{head}<PubmedArticleSet>{''.join(parts)}</PubmedArticleSet>".encode()
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
    return path
