"""Fills in the HTML and SVG templates, which lie beside the code that uses them."""


def render(template: str, /, **values: object) -> str:
    """Return a template, named by its path in the package, with every value escaped."""
    import jinja2  # Slow to import, and few commands make a page.

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("hushgate", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters.update(spec=format, percent="{:.0%}".format, commas="{:,.0f}".format)
    return environment.get_template(template).render(values)
