"""The compiled loops. They see one block of rows, and reach the metric only by address."""
