"""Sentences, words, stems, denials, languages and MinHash."""
