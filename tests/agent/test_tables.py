import csv
import datetime
import io
import math

import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from bayguard.errors import InputError
from bayguard.quantities import BDV, OIL
from bayguard.tables import files, reading
from bayguard.tables.headings import Wanted
from bayguard.tables.options import Options
from bayguard.tables.writing import as_text, write_columns

WANTED = Wanted(OIL | {"bdv_kv": BDV}, [["water_ppm"]], "unit transformer")
TIDY = "unit,date,water_ppm,temperature_c\nT1,2024-02-01,5.5,20\nT2,2024-03-13,1200,-5\n"
READ = {"water_ppm": [5.5, 1200], "temperature_c": [20, -5]}, ["T1", "T2"]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "lab.csv"
        if isinstance(content, dict):
            with xlsxwriter.Workbook(path := tmp_path / "LAB.XLSX") as book:
                for name, rows in content.items():
                    sheet = book.add_worksheet(name)
                    for n, row in enumerate(rows):
                        sheet.write_row(n, 1, row)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        columns, labels = reading.read_whole(path, WANTED, Options(**options))
        return {name: values.round(6).tolist() for name, values in columns.items()}, labels

    return read


@pytest.mark.parametrize(
    "untidy",
    [
        TIDY,
        TIDY.replace(",", ";").replace(".", ","),
        "sep=;\n" + TIDY.replace(",", ";"),
        TIDY.replace(",", "\t").replace("1200", "1\N{NO-BREAK SPACE}200"),
        TIDY.replace("1200", '"1,200.0"').replace("-5", "\N{MINUS SIGN}5"),
        "\ufeff" + TIDY.upper().replace("\n", "\r\n"),
        "Water (ppm)\nNorth, 2024\n\n" + TIDY.replace("\nT2", "\n,,\n\nt2 "),
        TIDY.replace("water_ppm,temperature_c", '"Moisture\n(mg/kg)", Oil temp [°C] '),
        TIDY.replace("unit", "Transformer").replace("2024-02-01", "1 Feb 24"),
        TIDY.replace("_c", " (°F)").replace(",20\n", ",68\n").replace("-5", "23"),
        TIDY.replace("_ppm", "").replace("_c", "\n,,ppm,K").replace(",20\n", ",293.15\n")[:-3]
        + "268.15",
        TIDY.replace("5.5", "5.5 ppm").replace("-5", "23 °F"),
        TIDY.replace("5.5", "< 5.5"),
    ],
)
def test_an_untidy_table_reads_as_the_tidy_one(read, untidy):
    assert read(untidy) == READ


def test_a_workbook_reads_as_the_tidy_table(read):
    rows = [["Oil tests"], [], ["Unit", "Date", "Water (ppm)", "Temp"]]
    rows += [["T1", datetime.date(2024, 2, 1), 5.5, "20"], [], ["T2", None, 1200, -5]]
    assert read({"Notes": [["none"]], "Empty": [], "Oil": rows}) == READ
    with pytest.raises(InputError, match="choose a sheet with --sheet: 2023, 2024"):
        read({"2023": rows[:4], "2024": rows})
    assert read({"2023": rows[:4], "2024": rows}, sheet="2024") == READ
    with pytest.raises(InputError, match="line 7: water_ppm: 'wet'"):
        read({"Oil": [*rows, ["T3", None, "wet"]]})
    typed = {"Oil": [["water_ppm"], [1.234], ["1,234"]]}
    assert read(typed, decimal=",")[0] == {"water_ppm": [1.234, 1.234]}


def test_a_workbooks_percentages_are_not_taken_for_a_hundredth_of_themselves(read):
    book = {"Oil": [["water_ppm", "RS (%)"], [5, 0.45], [5, "N/A"]]}
    with pytest.raises(InputError, match="column 2: these could be percentages or shares"):
        read(book)
    assert read(book, units={"saturation_pct": "share"})[0]["saturation_pct"][0] == 45


def test_what_laboratories_write(read):
    table = "water_ppm,iron_ppm,bdv_kv,purified,oil_type\n"
    table += "5,NIL,>70,Yes,Natural Ester\n5,<0.1,NIL,NO,mineral oil\n5,N/A,-,,"
    columns = read(table)[0]
    assert [columns[name][:2] for name in ("iron_ppm", "purified", "oil_type")] == [
        [0, 0.1],
        [1, 0],
        [3, 0],
    ]
    assert columns["bdv_kv"][0] == 70
    assert all(map(math.isnan, [*columns["bdv_kv"][1:], columns["iron_ppm"][2]]))


@pytest.mark.parametrize(
    ("table", "options", "water_ppm"),
    [
        ("unit,water_ppm\nT,1.200", {}, 1.2),
        ("water_ppm;iron_ppm\n1,200;0,5", {}, 1.2),
        ("unit;water_ppm\nT;1.200", {"decimal": ","}, 1200),
        ("unit;water_ppm\nT;1.200", {"decimal": "."}, 1.2),
        ("water_ppm\n5,5", {}, 5.5),
        ("Feuchte (ppb),water\n5000,9", {"columns": {"water_ppm": "feuchte"}}, 5),
        ("Water (KF)\n5", {"units": {"water_ppm": "ppm"}}, 5),
        ("Moisture,water_ppm\n9,5", {}, 5),
        (
            "unit;Wässer\nT;5".encode("latin-1"),
            {"encoding": "latin-1", "columns": {"water_ppm": "WÄSSER"}},
            5,
        ),
    ],
)
def test_the_table_or_an_option_settles_a_doubt(read, table, options, water_ppm):
    assert read(table, **options)[0]["water_ppm"] == [water_ppm]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("unit;water_ppm\nT;1.200", "line 2: water_ppm: 1.200 could have decimals or thousands"),
        ("water_ppm;iron_ppm\n1.200;0,5", "line 2: water_ppm: 1.200 could have"),
        ('water_ppm,iron_ppm\n"1,200",0.5', "line 2: water_ppm: 1,200 could have"),
        ("water_ppm\n\n>50", "line 3: water_ppm: '>50' is only a bound"),
        ("water_ppm\n5 %", "'5 %' is not a number"),
        ("water_ppm\n1_0", "'1_0' is not a number"),
        ("water_ppm\n?", "'?' is not a number"),
        ("water_ppm\n1.2.3", "'1.2.3' is not a number"),
        ("water_ppm\n-3", "-3 is outside 0 to 10000"),
        ("water_ppm,oil_type\n3,silicone", "'silicone' is not mineral, aged_mineral"),
        ("water_ppm,oil_type\n3,1", "'1' is not mineral"),
        ("unit,water_ppm\nT,5,5", "line 2: more cells"),
        ("unit,water_ppm\n,5", "line 2: unit: no value"),
        ("Water (%)\n5", "column 1: '%' is no unit of water_ppm"),
        ("Water,Moisture\n5,5", "line 1: columns 1 and 2 could each be water_ppm"),
        ("unit,ppm\nT,5", "no column water_ppm"),
        ('water_ppm\n"5\n6', "line 3: check the quotes"),
        ("water_ppm\n" + "5" * 200_000, "line 2 has over 100000 characters"),
        ("water_ppm\n" + "5" * 90_000 + " " * 9000 + "x", "line 2: water_ppm: '5555"),
        (b"water_ppm\n\xff", "--encoding"),
        ("water_ppm\n", "has no rows"),
        ("", "is empty"),
    ],
    ids=lambda each: str(each)[:30],
)
def test_a_doubt_is_named_with_its_place(read, table, message):
    with pytest.raises(InputError) as refused:
        read(table)
    assert message in str(refused.value)


def test_a_workbook_that_is_damaged_or_too_large_is_refused(read, tmp_path, monkeypatch):
    (tmp_path / "bad.xlsx").write_text(TIDY)
    with pytest.raises(InputError, match="not a workbook"):
        reading.read_whole(tmp_path / "bad.xlsx", WANTED, Options())
    monkeypatch.setattr(files, "LARGEST_WORKBOOK_MB", 0.001)
    with pytest.raises(InputError, match="unpacks to over"):
        read({"Oil": [["water_ppm"], [5]]})


def test_rows_keep_their_lines_across_batches(read):
    rows = [f"T,{n % 100}" for n in range(2 * reading.BATCH_ROWS + 5)]
    assert read("\n".join(["unit,water_ppm", *rows]))[0]["water_ppm"][-1] == 96
    with pytest.raises(InputError, match=f"line {len(rows) + 2}: "):
        read("\n".join(["unit,water_ppm", *rows, "T,wet"]))


@given(
    st.lists(st.decimals(0, 9999, places=2), min_size=1, max_size=8),
    st.sampled_from(";\t,|"),
    st.sampled_from(".,"),
)
def test_any_separator_and_decimal_mark_give_the_same_numbers(read, values, separator, mark):
    rows = [["T", str(each).replace(".", mark)] for each in values]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([["unit", "water"], *rows])
    assert read(text.getvalue())[0]["water_ppm"] == [float(each) for each in values]


@given(st.text("0123456789.,;-+eE<> \"\n\r\x00'naNIL%", max_size=40))
def test_any_text_gives_plausible_numbers_or_a_message(read, text):
    try:
        values = read(f"water_ppm;iron_ppm\n{text}")[0]["water_ppm"]
    except InputError as error:
        values = [0] * bool(str(error).partition("lab.csv: ")[2])
    assert values
    assert all(0 <= each <= 10_000 for each in values)


def test_only_what_a_spreadsheet_would_run_is_marked():
    risky = ["=1+1", "@SUM(A1)", "+1+cmd", "-2+3", " \t=1", "\n=1", "-\n=1"]
    safe = ["-5", "-", "+1.5e3", "a=b", "2024-02-01", "", "a\n=b"]
    assert [as_text([cell])[0] for cell in risky + safe] == [f"'{c}" for c in risky] + safe


@given(st.lists(st.tuples(*[st.text('a1,"\r\n ', max_size=3)] * 2), min_size=1, max_size=3))
def test_what_is_written_reads_back(rows):
    write_columns(text := io.StringIO(newline=""), list(zip(*rows, strict=True)))
    text.seek(0)
    assert list(map(tuple, csv.reader(text))) == rows
