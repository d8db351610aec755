"""The package's version, apart from everything that is slow to import."""

VERSION = "0.2.0"
