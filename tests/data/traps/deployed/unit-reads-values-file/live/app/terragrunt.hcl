terraform {
  source = "../..//modules/app"
}
inputs = { values = file("values.yaml") }
