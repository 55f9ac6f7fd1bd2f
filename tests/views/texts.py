"""Text that would mean something to HTML, Jinja, Markdown, LaTeX, Matplotlib or a spreadsheet."""

MARKUP = (
    "</dd></script><script>window.ran=1</script><img src=x onerror='window.ran=1'> {{7*7}} &lt;"
)
ODD_MODEL = '=1+1 $\\frac{$ <b>m</b> "|_%#'
ODD_TASK = "../<svg onload=window.ran=1>\x07"
ODD_JUDGE = "_[j](x.html) $a$ <i>"
MIDDLE = "needle"
LONG = f"{'Some words. ' * 1000}{MIDDLE}{' More words.' * 1000}"
