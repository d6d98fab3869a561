#!/bin/sh
# Install pdflatex, the fonts of synthetic pages and LaTeXML on Debian or Ubuntu.
set -eu
packages="texlive-latex-base texlive-latex-recommended texlive-fonts-recommended texlive-science latexml"

missing=
for package in $packages; do
    state=$(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null || true)
    [ "$state" = installed ] || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

apt="env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300"
[ "$(id -u)" = 0 ] || apt="sudo $apt"
echo "Installing$missing"
$apt update
$apt install --yes --no-install-recommends $missing >/dev/null
