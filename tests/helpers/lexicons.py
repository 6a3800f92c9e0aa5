def describe_analyses(index, form):
    """Return a sorted string, such as `le DET Masc Sing`, for each analysis of `form`."""
    return sorted(
        " ".join([entry.lemma, item.tag, *dict(sorted(item.features.items())).values()])
        for entry in index.analyze(form)
        for item in entry.analyses
    )
