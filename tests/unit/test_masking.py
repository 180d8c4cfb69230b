import json
import re

import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sotlog.recording import values
from sotlog.recording.limits import EXCERPT, Limit, is_cut
from sotlog.recording.masking import DIGITS, Masker, masker
from sotlog.recording.secret_names import is_secret_name
from sotlog.recording.values import plain
from sotlog.relay.rows import Lines


@pytest.mark.parametrize(
    "name",
    "password PGPASSWORD db_pwd token HF_TOKEN s3token accessToken api_key apiKey X-Api-Key "  # noqa: SIM905
    "AWS_SECRET_ACCESS_KEY client_secret secret_key_base Authorization auth credentials".split(),
)
def test_secret_names(name):
    assert is_secret_name(name)


@pytest.mark.parametrize(
    "name",
    "tokens num_tokens tokens_per_sec token_ids tokenizer eos_token pad_token_id loss_per_token "  # noqa: SIM905
    "key key_dim cache_key PWD author pass password_file TOKENIZERS_PARALLELISM".split(),
)
def test_everyday_names_are_not_secret(name):
    assert not is_secret_name(name)


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("s3://me:p@ss@host/x", "s3://***@host/x"),
        ("https://h/x?a=1&token=abc&b=2", "https://h/x?a=1&token=***&b=2"),
        ("https://h/x?X-Amz-Signature=abc&sig=def", "https://h/x?X-Amz-Signature=***&sig=***"),
        ("Authorization: Bearer abc.def.ghi", "Authorization: Bearer ***"),
        ("run --api-key abc --lr 1", "run --api-key *** --lr 1"),
        ("{'password': 'a b', 'n': 1}", "{'password': '***', 'n': 1}"),
        ('msg="password=abc"', 'msg="password=***"'),
        ("frame.f_locals['api_key'] == 'abc' and x", "frame.f_locals['api_key'] == '***' and x"),
        ("got hf_" + "a1" * 12 + " here", "got *** here"),
        ("{'auth': ('bob', 'pw'), 'n': 1}", "{'auth': ('***', '***'), 'n': 1}"),
        ("{'credentials': {'id': 'k'}, 'a': 'b'}", "{'credentials': {'id': '***'}, 'a': 'b'}"),
        ("authorization: bearer abc", "authorization: bearer ***"),
        ("['x.py', '--api-key', 'k']", "['x.py', '--api-key', '***']"),
        ("OrderedDict([('password', 'k')])", "OrderedDict([('password', '***')])"),
        ("API key: k, api_key\t= k, DB_PASS=k", "API key: ***, api_key\t= ***, DB_PASS=***"),
        ("a -----BEGIN PRIVATE KEY-----\nProc-Type: k\n-----END PRIVATE KEY----- b", "a *** b"),
        ("db:\n  password:\n    abc\n  port: 1", "db:\n  password:\n    ***\n  port: 1"),
        ("token= password='a b'", "token= ***'***'"),
        ("password: |\n  abc\n", "password: |\n  ***\n"),
        (r"'password:\n  abc\nport: 1'", r"'password:\n  ***\nport: 1'"),
        ('{"api_key":\n  "a b"}', '{"api_key":\n  "***"}'),
        ("run --api-key \\\n  abc --lr 1", "run --api-key \\\n  *** --lr 1"),
        ("['--api-key',\n 'abc']", "['--api-key',\n '***']"),
        ('password = """a\nb"""', 'password = """***"""'),
        *[
            (text, text)
            for text in (
                "ms/token=1.5 loss/token: 2e-3 per token: 31ms secret_dim=8 cse_pass=on",
                *("HF_TOKEN=\nHOME=/root", "Password:\nloading the data", "auth:\n  method:\n"),
                *("['--no-auth',\n '--lr']", '{"auth":\n "next": 1}'),
                "hf_transformers_checkpoint_v2 sk-learn-baseline-model-v2 ('token', 'label')",
            )
        ],
        ("token=42 tokens=many password=None", "token=42 tokens=many password=None"),
        ("https://host/a@b and task-" + "x" * 20, "https://host/a@b and task-" + "x" * 20),
    ],
)
def test_text(text, masked):
    assert masker.mask(text) == masked


def test_code_keeps_variables_and_loses_literals():
    code = 'def f(api_key: str = "abc"):\n    token = next(stream)\n    g(password=word)'
    assert masker.mask(code, is_code=True) == code.replace("abc", "***")


def test_code_keeps_docstrings_and_loses_literals_on_the_next_line():
    code = 'def f(token):\n    "Fetches."\n    password = \\\n        "abc"\n'
    assert masker.mask(code, is_code=True) == code.replace("abc", "***")


@pytest.mark.parametrize(
    "form",
    [
        *("{}", "password='a {} z'", "s3://me:{}@host", '{{"auth": ("{}", "z")}}'),
        *("api_key = '''{}'''", "-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----"),
    ],
)
def test_no_cut_leaves_part_of_a_secret(form, monkeypatch):
    for secret in ("PLANTED" * 6, "PLANTED" * 5000):
        if form == "{}":
            monkeypatch.setenv("LONG_SECRET", secret)
            monkeypatch.setattr(values, "masker", Masker())
        read = EXCERPT.characters + values.masker.reach
        for start in (0, EXCERPT.characters - 20, read - len(secret) // 2):
            # Masking shortens what comes first, which brings the end of what is read into view.
            text = f"token={'a' * (start // 2)}".ljust(start) + f" {form.format(secret)} "
            cut = plain(text + " " * 200_000, limit=Limit(100_000, 1))
            assert "PLAN" not in cut
            assert is_cut(cut)


def test_a_console_line_is_never_parted_in_a_secret():
    for padding in range(0, 20_000, 1_999):
        secrets = " password=PLANTED-and-long-enough-to-be-hit" * 600
        printed = ("é" * (1 << 19) + secrets + " " * padding + " password=PLA").encode()
        lines = Lines()
        parts = [*lines.feed(printed), *lines.feed(b"NTED\n")]
        assert len(parts) == 2
        assert "".join(parts).encode() == printed + b"NTED"
        assert "".join(map(masker.mask, parts)) == masker.mask("".join(parts))


def test_arguments():
    given = ["x.py", "--token", "a", "--wandb-key=b", "db.password=c", "--no-auth", "--lr", "1"]
    assert Masker().mask_arguments(["--label-key", "category"]) == ["--label-key", "category"]
    assert Masker().mask_arguments(given) == [
        *("x.py", "--token", "***", "--wandb-key=***", "db.password=***", "--no-auth", "--lr", "1")
    ]


def test_a_variable_set_later_is_masked_in_each_spelling(monkeypatch):
    fresh, secret = Masker(), 'open\\"sesame'
    assert fresh.mask(secret) == secret
    monkeypatch.setenv("MY_SERVICE_SECRET", secret)
    assert fresh.mask(f"{secret} {secret!r} {json.dumps(secret)}") == "*** '***' \"***\""


PIECES = st.sampled_from(
    [
        *("token", "to1ken", "api", "_key", "key", "pass", "word", "=", ":", " ", "'", '"', "\n"),
        *(
            "1",
            "23",
            "abc",
            "://",
            "@",
            "?",
            "sig",
            "hf_",
            "s",
            "k-",
            "x" * 16,
            "--",
            "Bearer",
            ".",
        ),
        *("sw0rd", "f1sh", "eos_", "é", "Token", "(", ",", "db_", "API "),
    ]
)
TEXT = st.lists(PIECES, max_size=7).map("".join)


@settings(max_examples=1500)
@given(st.dictionaries(TEXT, TEXT | st.dictionaries(TEXT, TEXT, max_size=1), max_size=2))
def test_a_line_that_is_judged_harmless_needs_no_masking(fields):
    masker.learn("sw0rdf1sh")
    outline = orjson.dumps(fields).translate(None, DIGITS)
    assert masker.may_hold_secret(outline) or plain(fields) == fields


_WORDS = "api key pass word db token secret hf auth user cookie access id ssh x".split()  # noqa: SIM905
_NAMES = st.builds(
    lambda words, joint, case: case(joint.join(words)),
    st.lists(st.sampled_from(_WORDS), min_size=1, max_size=3),
    st.sampled_from(["_", "-", "", " ", "2"]),
    st.sampled_from([str, str.upper, str.title]),
)
_FORMS = ["{}=abc", "--{} abc", "{{'{}': 'abc'}}", "[('{}', 'abc')]", "s3://{}@h", "/x?{}=abc"]


@settings(max_examples=600)
@given(_NAMES, st.sampled_from(_FORMS))
def test_the_search_of_an_import_finds_all_that_masking_changes(name, form):
    text = f"first\n{form.format(name)} é"
    assert masker.mask(text) == text or re.search(masker.suspicious().encode(), text.encode())
