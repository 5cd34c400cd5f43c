"""The smallest PDF and office files that their usual readers open. Each holds one line of text."""

from collections.abc import Mapping

from adlc.arena.archives import packed

_SCHEMAS = "http://schemas.openxmlformats.org"
_RELATIONS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_OFFICE = "application/vnd.openxmlformats-officedocument"
_PROLOG = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_ROWS = (("name", "quantity", "price"), ("bolt", 3, 5), ("nut", 1, 2), ("gear", 2, 9))

_Part = tuple[str, str, tuple[tuple[str, str], ...]]
"""Its content type, its XML, and the kind and the path of each part that it refers to."""


def pdf(text: str) -> bytes:
    page = f"BT /F1 12 Tf 72 720 Td ({text}) Tj ET"
    objects = (
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents 4 0 R "
        "/Resources << /Font << /F1 5 0 R >> >> >>",
        f"<< /Length {len(page)} >>\nstream\n{page}\nendstream",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    )
    body, table, size = "%PDF-1.4\n", "0000000000 65535 f \n", len(objects) + 1
    for number, each in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{each}\nendobj\n"
    trailer = f"trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF\n"
    return f"{body}xref\n0 {size}\n{table}{trailer}".encode()


def docx(text: str) -> bytes:
    def paragraph(words: object) -> str:
        return f"<w:p><w:r><w:t>{words}</w:t></w:r></w:p>"

    rows = ("".join(f"<w:tc>{paragraph(cell)}</w:tc>" for cell in row) for row in _ROWS)
    grid = "<w:tblPr/><w:tblGrid>" + '<w:gridCol w:w="2000"/>' * 3 + "</w:tblGrid>"
    body = (
        f'<w:document xmlns:w="{_SCHEMAS}/wordprocessingml/2006/main"><w:body>'
        + "".join(map(paragraph, (text, "second line", "last line")))
        + f"<w:tbl>{grid}{''.join(f'<w:tr>{row}</w:tr>' for row in rows)}</w:tbl><w:sectPr>"
        '<w:pgSz w:w="12240" w:h="15840"/><w:pgMar w:left="1440" w:right="1440"/>'
        "</w:sectPr></w:body></w:document>"
    )
    return _package({"word/document.xml": ("wordprocessingml.document.main", body, ())})


def xlsx(text: str) -> bytes:
    def cell(at: str, value: object) -> str:
        if isinstance(value, int):
            return f'<c r="{at}"><v>{value}</v></c>'
        return f'<c r="{at}" t="inlineStr"><is><t>{value}</t></is></c>'

    rows = ""
    for number, row in enumerate((*_ROWS, (text, 4, 7)), 1):
        cells = (cell(f"{column}{number}", it) for column, it in zip("ABC", row, strict=True))
        rows += f'<row r="{number}">{"".join(cells)}</row>'
    space = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main" xmlns:r="{_RELATIONS}"'
    listed = '<sheets><sheet name="sample" sheetId="1" r:id="rId1"/></sheets>'
    sheet, styles = "xl/worksheets/sheet1.xml", "xl/styles.xml"
    view = '<dimension ref="A1:C5"/><sheetViews><sheetView workbookViewId="0"/></sheetViews>'
    plain = '<xf numFmtId="0" fontId="0" fillId="0" borderId="0"/>'
    formats = "".join(
        f'<{name} count="1">{one}</{name}>'
        for name, one in (
            ("fonts", '<font><sz val="11"/><name val="Calibri"/></font>'),
            ("fills", '<fill><patternFill patternType="none"/></fill>'),
            ("borders", "<border><left/><right/><top/><bottom/><diagonal/></border>"),
            ("cellStyleXfs", plain),
            ("cellXfs", plain),
            ("cellStyles", '<cellStyle name="Normal" xfId="0" builtinId="0"/>'),
        )
    )
    return _package(
        {
            "xl/workbook.xml": (
                "spreadsheetml.sheet.main",
                f"<workbook {space}><bookViews><workbookView/></bookViews>{listed}</workbook>",
                (("worksheet", sheet), ("styles", styles)),
            ),
            sheet: (
                "spreadsheetml.worksheet",
                f"<worksheet {space}>{view}<sheetData>{rows}</sheetData></worksheet>",
                (),
            ),
            styles: ("spreadsheetml.styles", f"<styleSheet {space}>{formats}</styleSheet>", ()),
        }
    )


def pptx(text: str) -> bytes:
    space = (
        f'xmlns:p="{_SCHEMAS}/presentationml/2006/main" '
        f'xmlns:a="{_SCHEMAS}/drawingml/2006/main" xmlns:r="{_RELATIONS}"'
    )
    shapes = "".join(
        f'<p:sp><p:nvSpPr><p:cNvPr id="{at + 2}" name="{kind}"/><p:cNvSpPr/><p:nvPr>'
        f'<p:ph type="{kind}" idx="{at}"/></p:nvPr></p:nvSpPr><p:spPr/><p:txBody><a:bodyPr/>'
        f"<a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:txBody></p:sp>"
        for at, kind in enumerate(("title", "body"))
    )
    content = (
        '<p:cSld><p:spTree><p:nvGrpSpPr><p:cNvPr id="1" name=""/><p:cNvGrpSpPr/><p:nvPr/>'
        f"</p:nvGrpSpPr><p:grpSpPr/>{shapes}</p:spTree></p:cSld>"
    )

    def part(kind: str, tag: str, inner: str, *others: str) -> _Part:
        links = tuple((other, f"ppt/{other}s/{other}1.xml") for other in others)
        return f"presentationml.{kind}", f"<p:{tag} {space}>{inner}</p:{tag}>", links

    def listed(tag: str, number: int, link: int) -> str:
        return f'<p:{tag}IdLst><p:{tag}Id id="{number}" r:id="rId{link}"/></p:{tag}IdLst>'

    size = '<p:sldSz cx="9144000" cy="6858000"/><p:notesSz cx="6858000" cy="9144000"/>'
    whole = listed("sldMaster", 2**31, 1) + listed("sld", 256, 2) + size
    return _package(
        {
            "ppt/presentation.xml": part(
                "presentation.main", "presentation", whole, "slideMaster", "slide"
            ),
            "ppt/slideMasters/slideMaster1.xml": part(
                "slideMaster",
                "sldMaster",
                content + listed("sldLayout", 2**31 + 1, 1),
                "slideLayout",
            ),
            "ppt/slideLayouts/slideLayout1.xml": part(
                "slideLayout", "sldLayout", content, "slideMaster"
            ),
            "ppt/slides/slide1.xml": part("slide", "sld", content, "slideLayout"),
        }
    )


def _package(parts: Mapping[str, _Part]) -> bytes:
    """The first part is the main one."""

    def relations(links: tuple[tuple[str, str], ...]) -> str:
        each = (
            f'<Relationship Id="rId{number}" Type="{_RELATIONS}/{kind}" Target="/{path}"/>'
            for number, (kind, path) in enumerate(links, 1)
        )
        space = f"{_SCHEMAS}/package/2006/relationships"
        return f'<Relationships xmlns="{space}">{"".join(each)}</Relationships>'

    types = "".join(
        f'<Override PartName="/{path}" ContentType="{_OFFICE}.{kind}+xml"/>'
        for path, (kind, _, _) in parts.items()
    )
    members = {
        "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
        '<Default Extension="xml" ContentType="application/xml"/><Default Extension="rels" '
        f'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>{types}</Types>',
        "_rels/.rels": relations((("officeDocument", next(iter(parts))),)),
    }
    for path, (_, xml, links) in parts.items():
        folder, _, name = path.rpartition("/")
        members[path] = xml
        members |= {f"{folder}/_rels/{name}.rels": relations(links)} if links else {}
    return packed(".zip", {name: _PROLOG + xml for name, xml in members.items()})
