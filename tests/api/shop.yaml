openapi: 3.0.3
info: {title: Shop, version: 2024-01-15}
servers:
  - url: https://{region}.shop.invalid/{version}
    variables:
      region: {default: eu}
      version: {default: api/v1}
paths:
  /items:
    get:
      parameters:
        - {name: limit, in: query, schema: {type: integer}}
        - {name: country, in: query, schema: {type: string, enum: [no, se]}}
        - {name: ids, in: query, explode: false, schema: {type: array, items: {type: integer}}}
        - {name: sold, in: query, schema: {type: boolean}}
      responses:
        200:
          content:
            application/json:
              schema:
                required: [has_more]
                properties:
                  things: {type: array, items: {$ref: "#/components/schemas/Item"}}
                  has_more: {type: boolean}
                  next_batch: {type: string}
    post:
      requestBody: &body
        required: true
        content:
          application/json: &item
            schema: {$ref: "#/components/schemas/Item"}
          application/x-www-form-urlencoded: *item
      responses:
        201: &one
          content:
            application/json: *item
  /items/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: integer}}
    get:
      responses: {200: *one}
    put:
      summary: Replace an item
      requestBody: *body
      responses: {200: *one}
    delete:
      responses: {204: {description: Gone}}
  /items/search:
    get:
      parameters:
        - {name: q, in: query, required: true, schema: {type: string}}
        - {name: Accept, in: header, required: true, schema: {type: string}}
      responses:
        2XX:
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Item"}}
components:
  schemas:
    Item:
      type: object
      additionalProperties: false
      required: [id, name]
      properties:
        id: {type: integer, readOnly: true}
        name: {type: string}
        note: {type: string, nullable: true}
        size: {type: string, enum: [small, large]}
        password: {type: integer, writeOnly: true}
        parent: {$ref: "#/components/schemas/Item"}
