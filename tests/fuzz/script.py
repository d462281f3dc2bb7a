"""A fuzzer's bytes, read as a series of choices."""


class Script:
    """Once the bytes run out, every choice is the first."""

    def __init__(self, data):
        self._data, self._at = data, 0

    def __bool__(self):
        return self._at < len(self._data)

    def take(self, count):
        self._at += count
        return self._data[self._at - count : self._at]

    def below(self, limit):
        return int.from_bytes(self.take((limit.bit_length() + 7) // 8), "little") % limit

    def choice(self, options):
        return options[self.below(len(options))]

    def damaged(self, original, pieces=()):
        """Bytes after the rest of the script has overwritten, inserted, cut and repeated parts of them."""
        data = bytearray(original)
        for _ in range(8):
            if not self:
                break
            at = self.below(self.choice([64, 700, len(data)]) + 1)
            count = self.choice([0, 1, 2, 4, 50, 1000, len(data)])
            kind = self.below(4)
            new = [self.take(min(count, 4)) if kind == 0 else b"", b"", data[:count], self.choice([b"\xff", *pieces])]
            data[at : at + (min(count, 4), count, 0, 0)[kind]] = new[kind]
        return bytes(data)
