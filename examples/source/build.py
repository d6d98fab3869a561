"""Build ../pendulum.pdf: page 1 as typeset, page 2 as a scanner sees it. Needs pdflatex."""

import io
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pymupdf
from PIL import Image, ImageFilter

HERE = Path(__file__).resolve().parent

with tempfile.TemporaryDirectory() as folder:
    subprocess.run(["pdflatex", "-halt-on-error", HERE / "pendulum.tex"], cwd=folder, check=True)
    pdf = pymupdf.open(stream=Path(folder, "pendulum.pdf").read_bytes())

sheet = pdf[1].rect
printed = pdf[1].get_pixmap(dpi=200, colorspace=pymupdf.csGRAY).pil_image()
printed = printed.rotate(0.3, Image.Resampling.BICUBIC, fillcolor=255)
grain = np.random.default_rng(0).normal(0, 2, printed.size[::-1])
tones = np.asarray(printed.filter(ImageFilter.GaussianBlur(0.5))) * 0.9 + 12 + grain
scan = io.BytesIO()
Image.fromarray(tones.clip(0, 255).astype(np.uint8)).save(scan, "JPEG", quality=60)

pdf.delete_page(1)
pdf.new_page(width=sheet.width, height=sheet.height).insert_image(sheet, stream=scan.getvalue())
pdf.set_metadata({})
pdf.save(HERE.parent / "pendulum.pdf", garbage=4, deflate=True)
