"""Laws that are made of other laws. Methods build them, but for the mixture in `distlib.distributions`."""
