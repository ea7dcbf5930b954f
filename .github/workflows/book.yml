name: book

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read
  pages: write
  id-token: write

concurrency: pages

jobs:
  publish:
    runs-on: ubuntu-latest
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/checkout@v4
      - run: ./dev book
      - uses: actions/upload-pages-artifact@v3
        with:
          path: book/book
      - id: deploy
        uses: actions/deploy-pages@v4
