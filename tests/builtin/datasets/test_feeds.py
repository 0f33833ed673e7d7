"""Shopify exports and Google Merchant feeds as the items of the `table` dataset."""

import csv
import gzip

import openpyxl
import pytest

from qrl.api import UserError
from qrl_plugins.datasets.table import Table
from support import qrl

OLD_NAMES = (
    "Handle,Title,Body (HTML),Vendor,Product Category,Type,Tags,Published,Option1 Name,Option1 Value,Option2 Name,"
    "Option2 Value,Variant SKU,Variant Inventory Qty,Variant Price,Variant Barcode,Image Src,"
    "Material (product.metafields.shopify.material),Status\n"
)
NEW_NAMES = (
    "URL handle,Title,Description,Vendor,Product category,Type,Tags,Published on online store,Option1 name,"
    "Option1 value,Option2 name,Option2 value,SKU,Inventory quantity,Price,Barcode,Product image URL,"
    "Material (product.metafields.shopify.material),Status\n"
)
ROWS = """\
oak-desk,Oak desk,"<meta charset=""utf-8""><style>p {color: red}</style><p><b>T</b>wo drawers &amp; a shelf</p>
<ul><li>Oiled</li><li>Flat</li></ul>https://shop.example/care",Acme,Furniture > Tables,Desks,"office, study",true,\
Color,Black,Size,120 cm,D-1,77,199.00,'0012345,https://cdn.example/1.jpg,oak; steel,active
oak-desk,,,,,,,,,White,,140 cm,D-2,88,219.00,,https://cdn.example/2.jpg,,
oak-desk,,,,,,,,,,,,,,,,https://cdn.example/3.jpg,,
lamp,Brass lamp,<p>Dimmable</p>,Lumo,Home > Lamps,,,TRUE,Title,Default Title,,,'0042,5,59.00,,,,active
lamp-copy,Copy of Brass lamp,,Lumo,,,,false,Title,Default Title,,,'0042,5,59.00,,,,draft
rug,Wool rug,,Acme,,,,true,Title,Default Title,,,R-1,0,80.00,,,,archived
vase,Vase,,Acme,,,,false,Title,Default Title,,,V-1,0,9.00,,,,active
"""
SHOPIFY = {
    "oak-desk": {
        "title": "Oak desk",
        "category": "Desks",
        "attributes": "Acme\noffice\nstudy\noak\nsteel\nColor: Black, White\nSize: 120 cm, 140 cm",
        "description": "Two drawers & a shelf\nOiled\nFlat",
        "codes": "D-1\nD-2",
    },
    "lamp": {
        "title": "Brass lamp",
        "category": "Lamps",
        "attributes": "Lumo\nHome",
        "description": "Dimmable",
        "codes": "0042",
    },
}
LINK = "https://shop.example/products/"
MERCHANT_NAMES = [
    *("id", "item_group_id", "title", "description", "link", "image_link", "price", "availability", "brand", "color"),
    *("size", "product_type", "google_product_category", "product_highlight", "product_highlight"),
]
MERCHANT_ROWS = [
    line.split("|")
    for line in (
        f"shopify_US_7_71|7|Crew tee - Red / S|<p>Soft &amp; light</p>|{LINK}tee?variant=71|a.jpg|9 USD|in_stock|Acme"
        "|Red|S|Women > Tops|212|Organic|Unshrinking",
        f"m1||Café mug|Holds <1 l|{LINK}mug|b.jpg|5 USD|out_of_stock|Lumo||||2169||",
        f"shopify_US_7_72|7|Crew tee - Navy / XL|<p>Soft &amp; light</p>|{LINK}tee?variant=72|c.jpg|9 USD|in_stock|Acme"
        "|Blue|XL|Women > Tops|212|Organic|",
    )
]
MERCHANT = {
    "7": {
        "title": "Crew tee",
        "category": "Tops",
        "attributes": "Acme\nOrganic\nUnshrinking\nWomen\nNavy XL\nColor: Red, Blue\nSize: S, XL",
        "description": "Soft & light",
        "codes": "",
    },
    "m1": {"title": "Café mug", "category": "", "attributes": "Lumo", "description": "Holds <1 l", "codes": ""},
}
GOOGLE = 'xmlns:g="http://base.google.com/ns/1.0"'


def merchant(path):
    def entries(tag, plain, own=""):
        for row in MERCHANT_ROWS:
            cells = [(plain.get(name, f"g:{name}"), cell) for name, cell in zip(MERCHANT_NAMES, row, strict=True)]
            elements = "".join(f"<{name}><![CDATA[{cell}]]></{name}>" for name, cell in cells if cell)
            yield f"<{tag}>{own}{elements}<g:shipping><g:price>4 USD</g:price></g:shipping></{tag}>\n"

    if path.name == "rss.xml.gz":
        items = "".join(entries("item", {name: name for name in ("title", "description", "link")}))
        text = f'<?xml version="1.0" encoding="ISO-8859-1"?><rss {GOOGLE}><channel><title>Shop</title>{items}'
        path.write_bytes(gzip.compress(f"{text}</channel></rss>".encode("latin-1")))
    elif path.name == "atom.xml":
        items = "".join(entries("entry", {"title": "title", "description": "summary"}, "<id>tag:shop</id>"))
        path.write_text(f'<feed xmlns="http://www.w3.org/2005/Atom" {GOOGLE}><title>Shop</title>{items}</feed>')
    elif path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in (MERCHANT_NAMES, *MERCHANT_ROWS):
            book.active.append([int(cell) if cell.isdecimal() else cell for cell in row])
        book.save(path)
    else:
        names = [name.replace("_", " ") for name in MERCHANT_NAMES] if path.suffix == ".txt" else MERCHANT_NAMES
        with path.open("w", newline="") as stream:
            csv.writer(stream, delimiter="," if path.suffix == ".csv" else "\t").writerows([names, *MERCHANT_ROWS])
    return path


def save(path, text):
    path.write_text(text)
    return path


@pytest.fixture
def export(tmp_path):
    return save(tmp_path / "products_export_1.csv", OLD_NAMES + ROWS)


def items(path, **options):
    return {item.id: item.fields for item in Table(queries=path, items=path, **options).items()}


def judged(path, *ids, **options):
    text = "query,item id,grade\n" + "".join(f"q{n},{key},1\n" for n, key in enumerate(ids))
    queries = Table(items=path, judgments=save(path.parent / "j.csv", text), **options).queries()
    return [next(iter(queries.judgments.get(f"q{n}", [None]))) for n in range(len(ids))], queries.notes


@pytest.mark.parametrize("names", [OLD_NAMES, NEW_NAMES], ids=["old", "new"])
def test_a_shopify_export_gives_the_products_on_sale_with_only_searchable_text(tmp_path, names):
    assert items(save(tmp_path / "p.csv", names + ROWS)) == SHOPIFY


def test_semicolons_a_categorys_number_and_a_row_of_totals_do_no_harm(tmp_path):
    text = "id;title;google_product_category;item_group_id\nA-1;Mug;2169.0;\nA-2;Tee;212 - Clothing > Tops;\nTotal;;;\n"
    categories = {key: fields["category"] for key, fields in items(save(tmp_path / "f.csv", text)).items()}
    assert categories == {"A-1": "", "A-2": "Tops"}


@pytest.mark.parametrize(
    ("names", "options"),
    [
        ("id,title,image_link,price", {}),
        ("id,title,google_product_category,link", {}),
        ("id,title,item_group_id,size", {}),
        ("id,title,size,size", {}),
        ("product_id,title,url_handle,status", {}),
        ("id,title,handle,body_html", {}),
        ("Variant SKU,title,handle,colour", {"columns": {"item_id": "Variant SKU"}}),
    ],
)
def test_a_plain_table_may_have_some_of_a_feeds_names(tmp_path, names, options):
    path = save(tmp_path / "p.csv", f"{names}\n1,Desk <b>,x,y\n2,Lamp,x,y\n")
    assert items(path, **options) == {"1": {"title": "Desk <b>"}, "2": {"title": "Lamp"}}


def test_a_trimmed_feed_is_known_by_its_untitled_rows_or_by_feed_id(tmp_path):
    assert list(items(save(tmp_path / "p.csv", "URL handle,Title,SKU\ntee,Tee,T-1\ntee,,T-2\n"))) == ["tee"]
    path = save(tmp_path / "f.csv", "id,item_group_id,title\n2,1,Tee\n3,1,Tee\n4,,Mug\n")
    assert list(items(path, columns={"feed_id": "item_group_id"})) == ["1", "4"]
    with pytest.raises(UserError, match="is no product feed"):
        items(save(path, "sku,name\n1,Tee\n"), columns={"feed_id": "sku"})


@pytest.mark.parametrize("group", ["NULL", "N/A", "-", "0"])
def test_a_placeholder_in_the_group_column_merges_no_products(tmp_path, group):
    text = f"id,item_group_id,title,image_link\na,{group},Oak desk,\nb,{group},Lamp,\nc,7,Tee,\n"
    assert list(items(save(tmp_path / "f.csv", text))) == ["a", "b", "7"]


def test_a_variant_may_come_before_its_products_row(tmp_path):
    text = "Handle,Title,Option1 Name,Option1 Value\ntee,,,XL\nmug,Mug,Title,Default Title\ntee,Tee,Size,S\n"
    assert items(save(tmp_path / "p.csv", text))["tee"]["attributes"] == "Size: XL, S"


@pytest.mark.parametrize("name", ["f.tsv", "f.txt", "f.csv", "f.xlsx", "rss.xml.gz", "atom.xml"])
def test_a_merchant_feed_gives_a_product_for_each_group(tmp_path, name):
    assert items(merchant(tmp_path / name)) == MERCHANT


def test_attributes_with_parts_and_unescaped_markup_are_read(tmp_path):
    item = (
        "<g:id>1</g:id><g:structured_title><g:digital_source_type>trained_algorithmic_media</g:digital_source_type>"
        "<g:content>Drill &amp;amp; case</g:content></g:structured_title><description>Cordless<p>Red</p></description>"
        "<g:product_detail><g:attribute_name>Voltage</g:attribute_name><g:attribute_value>18 V</g:attribute_value>"
        "</g:product_detail>"
    )
    [fields] = items(save(tmp_path / "f.xml", f"<rss {GOOGLE}><channel><item>{item}</item></channel></rss>")).values()
    assert list(filter(None, fields.values())) == ["Drill & case", "Voltage 18 V", "Cordless\nRed"]


def test_a_tables_header_may_list_an_attributes_parts(tmp_path):
    text = "g:id,g:title,structured_title(digital_source_type:content)\n1,Mug,\n2,,trained_algorithmic_media:Drill\n"
    assert items(save(tmp_path / "f.csv", text))["2"]["title"] == "Drill"


def test_escaped_markup_is_removed_and_angle_brackets_in_text_are_kept(tmp_path):
    text = "g:id,g:title,g:description\n1,Drill <Pro> &amp; case,&lt;p&gt;Awww.Light &amp;amp; fast&lt;/p&gt;\n"
    fields = items(save(tmp_path / "f.csv", text))["1"]
    assert (fields["title"], fields["description"]) == ("Drill <Pro> & case", "Awww.Light & fast")


def test_judgments_may_name_a_shopify_product_by_any_of_its_ids(export):
    ids = ("oak-desk", "D-2", "d-1", "12345", "42", f"{LINK}lamp?_pos=1", "R-1", "gone")
    found, notes = judged(export, *ids)
    assert found == [*["oak-desk"] * 4, "lamp", "lamp", None, "gone"]
    assert notes == {
        "products are drafts, and are left out": 1,
        "products are archived, and are left out": 1,
        "products are not published, and are left out": 1,
        "judged ids belong to products that shoppers cannot find, and are left out": 1,
    }


def test_judgments_may_name_a_merchant_product_by_any_of_its_ids(tmp_path):
    ids = ("7", "shopify_US_7_72", "71", "gid://shopify/ProductVariant/72", "tee", "/products/mug", "m1")
    assert judged(merchant(tmp_path / "f.tsv"), *ids)[0] == [*"77777", "m1", "m1"]


def test_a_pages_address_finds_its_product_whatever_is_added_to_it(tmp_path):
    links = {"a": "p/mug?currency=EUR", "b": "item.php?id=7&utm_source=feed", "c": "item.php?id=8"}
    rows = "".join(f"{key},Thing,https://shop.example/{link}\n" for key, link in links.items())
    pages = ("/p/mug/?q=cup", "http://www.shop.example/item.php?srsltid=x&id=7", "/item.php?id=8", "/item.php?id=9")
    found, notes = judged(save(tmp_path / "f.csv", "g:id,g:title,g:link\n" + rows), *pages, "/collections/mugs")
    assert found == ["a", "b", "c", None, None]
    assert notes["judged pages are of no product in the feed, and are left out"] == 1


def test_a_number_that_is_two_kinds_of_id_is_read_as_the_other_ids_are(tmp_path):
    feed = save(tmp_path / "f.csv", "id,item_group_id,title,image_link\n2,1,Tee,\n3,1,Tee,\n4,2,Mug,\n")
    assert judged(feed, 2, 3, 4)[0] == ["1", "1", "2"]
    assert judged(feed, 2, 1)[0] == ["2", "1"]


def test_the_log_column_that_the_feed_knows_is_taken_and_variants_add_up(export):
    log = save(export.parent / "log.csv", "query,product_id,variant_sku,clicks\ndesk,901,D-1,2\ndesk,901,D-2,2\n")
    assert Table(items=export, judgments=log, threshold=4).queries().judgments == {"desk": {"oak-desk": 1}}
    with pytest.raises(UserError, match=r"such as '901', is in the product feed.*no numeric ids"):
        Table(items=export, judgments=log, columns={"item_id": "product_id"}).queries()


def test_feed_id_gives_the_items_the_ids_of_the_shops_index(export):
    options = {"columns": {"feed_id": "Variant SKU"}}
    variants = items(export, **options)
    assert list(variants) == ["D-1", "D-2", "0042"]
    assert variants["D-2"]["title"] == "Oak desk" and variants["D-2"]["attributes"].endswith("White\nSize: 140 cm")
    found, notes = judged(export, "D-2", "lamp", "oak-desk", **options)
    assert found == ["D-2", "0042", None] and notes["judged ids belong to several items, and are left out"] == 1

    log = save(export.parent / "log.csv", "query,handle,variant_sku,clicks\ndesk,oak-desk,D-2,2\n")
    assert Table(items=export, judgments=log, **options).queries().judgments == {"desk": {"D-2": 1}}

    text = "Product ID,Handle,Title,Variant SKU,Variant ID\n901,tee,Tee,T-1,11\n,tee,,T-2,12\n"
    assert judged(save(export, text), 12, columns={"feed_id": "Product ID"})[0] == ["901"]


def test_the_users_own_columns_are_read(export):
    options = {"columns": {"category": "Vendor", "status": "", "published": ""}, "fields": ["Variant Price"]}
    products = items(export, **options)
    assert len(products) == 5 and judged(export, "R-1", **options)[0] == ["rug"]
    assert (products["oak-desk"]["category"], products["oak-desk"]["Variant_Price"]) == ("Acme", "199.00\n219.00")


def test_a_feed_can_be_read_as_a_plain_table_and_then_has_another_index(tmp_path):
    path = merchant(tmp_path / "f.tsv")
    assert items(path, feed=False)["shopify_US_7_71"]["description"] == "<p>Soft &amp; light</p>"
    plain, feed = (Table(queries=path, items=path, feed=feed).item_options() for feed in (False, True))
    assert plain == [{}, []] != feed


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("p.csv", "Handle,Title,Variant SKU\na,A,1\n,,2\n", "p.csv:3: the handle is empty"),
        ("p.csv", "Handle,Title,Variant SKU\na,,1\n", "p.csv:2: no row of the product 'a' has a title"),
        ("p.csv", "Handle,Title,Variant SKU\na,A,1\na,B,2\n", "p.csv:3: the handle 'a' is already used"),
        ("p.csv", "URL handle,Title,Status\na,A,live\n", "p.csv:2: the status 'live' should be one of active"),
        ("p.csv", "URL handle,Title,Published\na,A,false\n", "all of its products are not published"),
        ("p.csv", "URL handle,Title,Published\na,A,FALSCH\n", "p.csv:2: Published is 'falsch', and should be true"),
        ("f.csv", "g:id,g:title\n1,A\n1,B\n", "f.csv:3: the id '1' is already used"),
        ("f.xml", "<rss><channel/></rss>", "f.xml lists no products"),
        ("f.xml", "<rss><item>\n<title>A & B</title></item></rss>", "f.xml is not valid XML: .* line 2"),
        ("f.xml", "<products/>", "f.xml is no RSS or Atom feed"),
        ("f.xml", "<rss><item><id>1</id><title>A</title></item>\n<item/></rss>", "f.xml:2: lacks the column id"),
    ],
)
def test_a_faulty_feed_is_refused_with_the_cause(tmp_path, name, text, message):
    with pytest.raises(UserError, match=message):
        items(save(tmp_path / name, text))


@pytest.mark.parametrize(("name", "ids"), [("products_export_1.csv", ("D-2", "42")), ("atom.xml", ("72", "m1"))])
def test_init_and_check_take_a_feed_and_a_log_as_they_are(export, monkeypatch, name, ids):
    monkeypatch.chdir(export.parent)
    merchant(export.parent / "atom.xml")
    rows = (f"2026-03-01,s{n},thing {n},{ids[n % 2]},{1 + n % 3}\n" for n in range(40))
    save(export.parent / "log.csv", "timestamp,session_id,search_query,variant_id,position\n" + "".join(rows))
    drafted = qrl("init", "recipe", "log.csv", name, "--generator", "terms")
    assert drafted.exit_code == 0, drafted.stderr
    checked = qrl("check", "recipe.yaml")
    assert checked.exit_code == 0, checked.stderr
    printed = " ".join(checked.stdout.split())
    assert "3 variants make 2 items" in printed and "40 of 40 pairs" in printed and "count as missed" not in printed
