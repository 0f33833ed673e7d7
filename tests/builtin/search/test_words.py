import pytest

from qrl_plugins.search.words import content_words, meaningful_words


@pytest.mark.parametrize(
    "text",
    [
        *("Down syndrome", "ALL", "childhood ALL relapse", "vitamin D", "vitamin A", "hepatitis A vaccine", "T-cell"),
        *("type I diabetes", "WHO guidelines", "HER 2 positive", "carcinoma in situ", "NO synthase", "ME/CFS"),
        *("pull down faucet", "can opener", "trash can", "off white", "a frame", "size M", "I beam", "AM radio"),
        *("walk in shower", "add-on therapy", "36 in vanity", "living will", "lumber not treated", "under cabinet"),
        *("all in one washer", "iron on patch"),
        *("the who", "this and that", "or"),
    ],
)
@pytest.mark.parametrize("case", [str, str.lower, str.upper])
def test_every_word_of_a_name_is_kept(text, case):
    assert meaningful_words(case(text)) == text.lower().replace("-", " ").replace("/", " ").split()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("What are the effects of vitamin A on children with ALL?", "effects vitamin a children all"),
        ("WHAT ARE THE EFFECTS OF ASPIRIN", "effects aspirin"),
        ("Can aspirin prevent COVID-19 in patients who have had a stroke?", "aspirin prevent covid 19 patients stroke"),
        ("where can I buy the best can opener", "buy best can opener"),
        ("Is it safe? I don't know", "safe know"),
        ("over the toilet", "over toilet"),
        ("hepatitis b and a vaccines", "hepatitis b a vaccines"),
        ("vitamins A, C and E", "vitamins a c e"),
        ("exercise for AS in the OR", "exercise as or"),
        ("exercise in patients with as and ms", "exercise patients as ms"),
        ("effect of iron on anaemia", "effect iron anaemia"),
        ("(asthma OR wheeze) AND child", "asthma wheeze child"),
        ("Crohn\u2019s disease and O'Brien's test", "crohn disease o brien test"),
        ("rug \u2764\ufe0f", "rug"),
        ("?", ""),
    ],
)
def test_only_function_words_are_left_out(text, words):
    assert meaningful_words(text) == words.split()


def test_content_words_are_distinct():
    assert content_words("B cell and T cell") == ["b", "cell", "t"]
