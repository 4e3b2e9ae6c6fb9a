"""Reading a book back from the journal."""

from sqengine.books.book import Book
from sqengine.books.manifest import Manifest
from sqengine.journal.faults import decoding
from sqengine.journal.reading import Reader


def read_manifest(reader: Reader, number: int, text: str) -> Manifest:
    with decoding(reader.path, f"the terms of book number {number}"):
        return Manifest.model_validate_json(text)


def read_book(reader: Reader, number: int, manifest: Manifest) -> Book:
    with decoding(reader.path, f"the checkpoint of {manifest.run_id}"):
        book = Book(manifest, number)
        seq, state = reader.checkpoint(number)
        book.load(seq, state, reader.bars_after(number, seq))
    return book
