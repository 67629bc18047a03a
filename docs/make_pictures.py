"""Run the tutorial, and save the figure of each block that a picture follows.

python docs/make_pictures.py [FOLDER]
"""

import io
import re
import sys
from pathlib import Path

from matplotlib import pyplot
from PIL import Image

import fewer

DOCS = Path(__file__).parent
BLOCK = re.compile(r"```python\n(.*?)```\s*(?:!\[[^]]*]\(pictures/([^)]+)\))?", re.DOTALL)


def make_pictures(folder):
    names = {}
    for code, picture in BLOCK.findall((DOCS / "tutorial.md").read_text("utf-8")):
        exec(code, names)
        if picture:
            pyplot.gcf().set_layout_engine("constrained", w_pad=0.15, h_pad=0.12)
            pyplot.savefig(file := io.BytesIO(), dpi=110)
            pyplot.close()
            fewer.quantize(Image.open(file), 256).save(folder / picture)


if __name__ == "__main__":
    make_pictures(Path(sys.argv[1]) if sys.argv[1:] else DOCS / "pictures")
