"""Users' tables: CSV, spreadsheets and Parquet."""
