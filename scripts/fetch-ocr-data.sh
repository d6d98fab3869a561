#!/bin/sh
# Unpack Tesseract's English data from the system's apt sources into a folder, without root.
set -eu
mkdir -p "$1"
target=$(cd "$1" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir -p lists/partial
apt="apt-get -qq -o Dir::State::Lists=$scratch/lists -o Dir::Cache=$scratch -o APT::Sandbox::User=$(id -un) -o Debug::NoLocking=1"
$apt update
$apt download tesseract-ocr-eng
dpkg-deb --extract ./*.deb .
cp usr/share/tesseract-ocr/*/tessdata/eng.traineddata "$target"
